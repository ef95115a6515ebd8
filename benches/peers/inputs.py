"""The benchmark's inputs. Each is made on first use, and kept in target/bench-data."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from race import DATA, OUTPUT, ROOT, command

PHOTO = ROOT / "assets/coffee.png"


def made(name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder that `make` writes once. What it writes beside that is kept too."""
    folder = DATA / f"{name}.made"
    if not (folder / "ready").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder / name)
        (folder / "ready").touch()
    return folder / name


def scratch(name: str) -> Path:
    """A place for an output, which the next race reuses."""
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    return OUTPUT / name


def read_through(path: Path) -> None:
    buffer = bytearray(1 << 17)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


@dataclass(frozen=True)
class Spikes:
    """A plain .dat with no sidecar, as a camera leaves it: a moving photo, played back and forth."""

    width: int
    height: int
    length: int
    cfa: str = "none"

    @property
    def size(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def frame_bytes(self) -> int:
        return -(-self.width * self.height // 8)

    @property
    def path(self) -> Path:
        return made(f"{self.size}-{self.length}-{self.cfa}.dat", self._record)

    def _record(self, path: Path) -> None:
        clip, length = path.parent / "simulated/clip.dat", min(self.length, 400)
        clip.parent.mkdir()
        camera = ["--size", self.size, "--cfa", self.cfa, "--photons", 400, "--seed", 8]
        command("simulate", "spikes", PHOTO, *camera, "--pan=0.21,-0.13", "--length", length, "-o", clip)
        frames = np.fromfile(clip, np.uint8).reshape(length, -1)
        with path.open("wb") as file:
            for turn, first in enumerate(range(0, self.length, length)):
                file.write(frames[:: (-1) ** turn][: self.length - first].tobytes())

    def stored(self) -> np.ndarray:
        """A row of bytes for each frame."""
        return np.asarray(np.memmap(self.path, np.uint8, "r")).reshape(self.length, -1)

    def load(self, first: int = 0, count: int | None = None) -> np.ndarray:
        """Upright frames of 0 and 1, as NumPy reads them."""
        stored = self.stored()[first:][:count]
        bits = np.unpackbits(stored, axis=1, count=self.width * self.height, bitorder="little")
        return bits.reshape(-1, self.height, self.width)[:, ::-1]


CLIP = Spikes(250, 250, 41)
ODD = Spikes(333, 217, 1000)
HD = Spikes(1920, 1080, 400, "rggb")
TEN_GB = Spikes(1000, 1000, 80_000, "rggb")
