"""Tracking laser-painted dots in thermal video."""

import os
from typing import Literal, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Array, source_of, to_numpy
from ._options import Path, Size, Track, words

SIGHTING = np.dtype([("track", "i8"), ("frame", "i8"), ("x", "f4"), ("y", "f4"), ("zncc", "f4")])


def sightings_of(table: NDArray[np.float64]) -> NDArray[np.void]:
    return np.asarray(np.rec.fromarrays(list(table.T), dtype=SIGHTING), SIGHTING)


def track(
    frames: Path | Array, *, dots: Path | Array | None = None, galvo: Path | None = None, **options: Unpack[Track]
) -> NDArray[np.void]:
    """Tracks dots, and gives the rows of tracks.csv as a structured array: track, frame, x, y and zncc.

    `frames` is an array of (T, H, W), a folder of pictures, a multi-page TIFF, a .npy or .npz, or a video. `dots` is
    the projection log: its CSV file, or rows of (time, x, y) in frames and pixels. A file in volts needs `galvo`.
    The other keywords are the options of `spikeglow track`. The centre of the top-left pixel is (0, 0).
    """
    if dots is None or isinstance(dots, str | os.PathLike):
        return sightings_of(_native.track(source_of(frames), dots, galvo, words(options)))
    rows = to_numpy(dots)
    if rows.shape[1:] != (3,) or not np.isfinite(rows).all():
        raise ValueError(f"dots= of the shape {rows.shape} can't be used; give finite rows of (time, x, y)")
    return sightings_of(_native.track(source_of(frames), rows.astype(float).tolist(), galvo, words(options)))


class Camera(NamedTuple):
    """A camera as OpenCV describes one."""

    matrix: NDArray[np.float64]
    """3x3."""
    distortion: NDArray[np.float64]
    """k1, k2, p1, p2 and k3."""
    residual: float
    """The RMS distance of the circles from their predicted places, in pixels."""


def calibrate_camera(
    folder: Path, *, grid: Size, pitch: float, centres: Literal["ellipse", "corrected"] | None = None
) -> Camera:
    """Fits a camera to a folder of pictures of a circle grid, with `grid` circles in a row and rows, `pitch` apart."""
    options = words({"grid": grid, "pitch": pitch, "centres": centres})
    matrix, distortion, residual = _native.calibrate_camera(folder, options)
    return Camera(np.array(matrix), np.array(distortion), residual)
