"""How close an image, or a set of tracks, is to the truth, as `spikeglow eval` and `demo` score them.

White is at 1 in floats, at 65535 in uint16, and at 255 in other integers.
"""

import math
from typing import NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, Floats, floats_of

__all__ = ["TrackQuality", "normalised", "psnr", "ssim", "track_quality"]


def normalised(rates: Array, light: float) -> Floats:
    """Rates as a share of the spikes a frame that white gives, clipped to [0, 1]."""
    if not 0 < light < math.inf:
        raise ValueError(f"light={light} can't be used; give the spikes a frame at white, such as 0.8")
    return _native.normalised(floats_of(rates, "rates"), light)


def psnr(image: Array, truth: Array) -> float:
    """Peak signal-to-noise ratio, in dB."""
    return _native.psnr(floats_of(image, "image"), floats_of(truth, "truth"))


def ssim(image: Array, truth: Array) -> float:
    """Structural similarity of two pictures, (H, W) or (H, W, 3), as scikit-image computes it by default."""
    return _native.ssim(floats_of(image, "image"), floats_of(truth, "truth"))


class TrackQuality(NamedTuple):
    """What `track_quality` gives."""

    usable: float
    """For each dot that was projected, the frames in which a track of its own is within 0.5 px of it."""
    strays: float
    """The share of sightings that are over 1 px from their track's dot, or in a frame where it can't be seen."""


def track_quality(found: Array, truth: Array, dots: int) -> TrackQuality:
    """Scores tracks against the true ones of so many projected dots. Both have the columns track, frame, x and y."""
    tables = (
        np.column_stack([rows[name] for name in ("track", "frame", "x", "y")]).astype(float) for rows in (found, truth)
    )
    return TrackQuality(*_native.track_quality(next(tables), next(tables), dots))
