"""The keywords' types, and their spelling as options. Rust parses them, and has their defaults and checks."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from ._calibration import Calibration

Path = str | os.PathLike[str]
Size = str | tuple[int, int]  # "400x250", or (width, height)
Frames = int | slice | range | str
Backend = Literal["auto", "gpu", "cpu"]
Cfa = Literal["none", "rggb", "bggr", "grbg", "gbrg"]


class Open(TypedDict, total=False):
    size: Size | None
    cfa: Cfa | None
    orient: Literal["flip", "none", "rotate-180"] | None
    packed: Literal["time", "width"] | None
    key: str | None


class Recipe(TypedDict, total=False):
    method: Literal["tfi", "tfp", "guided", "fusion", "ssl", "net"]
    frames: Frames | None
    batch: int | None
    window: int
    calibration: "Calibration | Path | None"
    weights: Path | None
    per_colour_flow: bool
    per_frame_flow: bool
    flow: tuple[Path, Path] | None
    backend: Backend


class Reconstruct(Open, Recipe, total=False):
    pass


class Simulate(TypedDict, total=False):
    size: Size | None
    cfa: Cfa
    length: int | None
    truth: Frames | None
    spacing: int | None
    light: float
    reset: Literal["keep", "zero"]
    seed: int
    pan: tuple[float, float]
    turn: float
    zoom: float
    photons: float | None
    dark_current: float
    gain_spread: float
    stuck: float
    backend: Backend


class SimulateThermal(TypedDict, total=False):
    size: Size
    frames: int
    seed: int
    material: Literal["carpet", "wood", "wall", "plastic", "metal"]
    relief: float
    texture: float
    dots_per_frame: int
    power: float
    field: float
    aim_error: float
    path: Literal["still", "line", "curve"]
    speed: float
    sway: float
    noise: float
    stuck: float
    freeze_every: int | None
    freeze_length: int


class Track(TypedDict, total=False):
    key: str | None
    step: int
    tracker: Literal["centre", "lk"]
    reversal: Literal["none", "model", "net"]
    weights: Path | None
    backend: Backend


def text(value: object) -> str:
    """One value, as the command line takes it."""
    if isinstance(value, slice | range):
        return ":".join("" if part is None else str(part) for part in (value.start, value.stop, value.step))
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def words(options: Mapping[str, Any]) -> list[str]:
    """The options that these keywords stand for. None leaves one at its default."""
    spelt = []
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if value is None or (value is False and name.startswith("per_")):
            continue
        if value is True:
            spelt.append(option)
        elif not isinstance(value, tuple | list) and getattr(value, "shape", ()) == ():
            spelt.append(f"{option}={text(value)}")
        elif name == "flow":
            spelt += [option, *map(os.path.abspath, value)]
        else:
            spelt.append(f"{option}={('x' if name in ('size', 'grid') else ',').join(map(text, value))}")
    return spelt


def split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that open a recording, and the others."""
    opening = {name: value for name, value in options.items() if name in Open.__annotations__}
    return opening, {name: value for name, value in options.items() if name not in opening}
