"""Seeded recordings, with their ground truth."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Array, Floats, picture_of
from ._options import Path, Simulate, SimulateThermal, words
from ._thermal import sightings_of


class Simulation(NamedTuple):
    """What `simulate` gives."""

    spikes: NDArray[np.bool_]
    """(T, H, W), upright."""
    truth: Floats
    """True images, (n, H, W) or (n, H, W, 3), with white at 1."""
    frames: list[int]
    """The frame that each true image shows."""
    cfa: Any
    """The sensor's colour pattern, for `reconstruct`."""
    light: float
    """Spikes a frame at white, for `metrics.normalised`."""


def simulate(scene: Path | Array | Sequence[Path | Array], **options: Unpack[Simulate]) -> Simulation:
    """Records a scene with a simulated spike camera. The keywords are the options of `spikeglow simulate spikes`.

    A photo, as a file or an array of (H, W) or (H, W, 3), is moved by `pan`, `turn` and `zoom`. A video, a folder, a
    list of pictures or an array of (T, H, W) or (T, H, W, 3) is played, with `spacing` spike frames between its own.
    White is at 1 in floats, at 65535 in uint16, and at 255 in other integers.
    """
    given: Any = scene
    shape, spelt = tuple(getattr(scene, "shape", ())), words(options)
    if isinstance(scene, str | os.PathLike) or len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4):
        spikes, truth, frames = _native.simulate(picture_of(given, "scene"), spelt)
    else:
        count = shape[0] if shape else len(given)
        spikes, truth, frames = _native.simulate((lambda at: picture_of(given[at], f"scene[{at}]"), count), spelt)
    used = _native.resolve("simulate", spelt)
    return Simulation(spikes.view(bool), truth, frames, used["cfa"][0], float(used["light"][0]))


class ThermalSimulation(NamedTuple):
    """What `simulate_thermal` gives."""

    frames: NDArray[np.uint16]
    """Counts, (T, H, W)."""
    dots: NDArray[np.float64]
    """The projection log, in rows of (time, x, y)."""
    tracks: NDArray[np.void]
    """The true tracks, as `track` gives them. A track is its dot's row in the log."""
    poses: NDArray[np.float64]
    """For each frame (x, y, z, qw, qx, qy, qz): the camera's centre in metres, and its rotation into the world."""
    camera_matrix: NDArray[np.float64]
    """3x3. The lens has no distortion."""


def simulate_thermal(**options: Unpack[SimulateThermal]) -> ThermalSimulation:
    """Films a surface that a laser paints with dots. The keywords are the options of `spikeglow simulate thermal`."""
    frames, dots, tracks, poses, matrix = _native.simulate_thermal(words(options))
    return ThermalSimulation(frames, dots, sightings_of(tracks), poses, np.array(matrix))
