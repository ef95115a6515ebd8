"""The benchmark's thermal videos, and its views of a circle grid."""

import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import tifffile
from inputs import made
from race import command

GRID, PITCH = (7, 5), 0.04


@dataclass(frozen=True)
class Film:
    """What `simulate thermal` writes."""

    size: str
    length: int
    material: str = "wood"
    dots_a_frame: int = 4

    @property
    def options(self) -> list[object]:
        laser = ["--material", self.material, "--dots-per-frame", self.dots_a_frame]
        return ["--size", self.size, "--frames", self.length, *laser, "--seed", 8]

    @property
    def name(self) -> str:
        return f"{self.material}-{self.size}-{self.length}-{self.dots_a_frame}"

    def __truediv__(self, file: str) -> Path:
        return made(self.name, partial(command, "simulate", "thermal", *self.options, "-o")) / file

    def load(self) -> np.ndarray:
        return np.asarray(np.load(self / "frames.npy", mmap_mode="r"))

    def as_folder(self, extension: str, *settings: int) -> Path:
        """Pictures from `cv2.imwrite`, with these settings."""

        def write(folder: Path) -> None:
            folder.mkdir()
            for index, frame in enumerate(self.load()):
                cv2.imwrite(str(folder / f"{index:06}.{extension}"), frame, settings)

        return made("-".join([self.name, extension, *map(str, settings)]), write)

    def as_archive(self, is_compressed: bool) -> Path:
        save = np.savez_compressed if is_compressed else np.savez
        return made(f"{self.name}-{save.__name__}.npz", lambda path: save(path, frames=self.load()))

    def as_tiff(self) -> Path:
        return made(f"{self.name}.tiff", lambda path: tifffile.imwrite(path, self.load()))

    def as_ffv1(self) -> Path:
        words = f"ffmpeg -v error -f rawvideo -pix_fmt gray16le -video_size {self.size} -i - -c:v ffv1".split()
        return made(
            f"{self.name}.mkv", lambda path: subprocess.run([*words, path], input=self.load().tobytes(), check=True)
        )


def write_counts(path: Path, counts: np.ndarray, random: np.random.Generator) -> None:
    """With a lens's blur and a sensor's noise."""
    seen = cv2.GaussianBlur(counts.astype(np.float32), (0, 0), 1) + random.normal(0, 4, counts.shape)
    cv2.imwrite(str(path), seen.astype(np.uint16))


def write_views(folder: Path) -> None:
    """24 views at 640x512 of a warm board with cooler circles."""
    folder.mkdir()
    random, pixels = np.random.default_rng(8), np.indices((512, 640), np.float32)[::-1].reshape(2, -1).T
    matrix = np.array([[600, 0, 317], [0, 600, 259], [0, 0, 1.0]])
    rays = cv2.convertPointsToHomogeneous(cv2.undistortPoints(pixels[:, None], matrix, np.array([-0.2, 0, 0, 0])))
    reach = np.subtract(GRID, 1) / 2
    for view in range(24):
        turn = cv2.Rodrigues(np.array([0.5 * np.cos(2.4 * view), 0.5 * np.sin(2.4 * view), random.normal(0, 0.1)]))[0]
        shift = [random.uniform(-2, 2), random.uniform(-1.5, 1.5), random.uniform(13, 16)]
        hits = rays.reshape(512, 640, 3) @ np.linalg.inv(np.c_[turn[:, :2], shift]).T
        places = hits[..., :2] / hits[..., 2:]
        from_circle = np.linalg.norm(places - np.clip(np.rint(places), -reach, reach), axis=2)
        is_warm = (np.abs(places) < reach + 1).all(axis=2) & (from_circle > 0.3)
        write_counts(folder / f"{view:02}.png", 8000 + 400 * is_warm, random)


def write_galvo_grid(picture: Path) -> None:
    """One picture of the dots of `pattern grid`, with grid.csv and galvo.json beside it."""
    log = picture.with_name("grid.csv")
    command("pattern", "grid", "--vx=-2,2", "--vy=-1.5,1.5", "-o", log)
    volts = np.loadtxt(log, delimiter=",", skiprows=1)[None, :, 1:]
    places = cv2.perspectiveTransform(volts, np.array([[130, 6, 320], [-5, 135, 256], [0.02, -0.01, 1]]))[0]
    ys, xs = np.indices((512, 640))
    heat = np.sum([np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / 12) for x, y in places], axis=0)
    write_counts(picture, 8000 + 300 * heat, np.random.default_rng(8))
    command("calibrate", "galvo", picture, "--dots", log, "-o", picture.with_name("galvo.json"))
