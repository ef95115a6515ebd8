"""NumPy's indexing, for a recording that is not an array."""

from typing import Any

import numpy as np


def three_parts(key: Any) -> list[Any]:
    """What a key says of time, of rows and of columns."""
    parts = list(key) if isinstance(key, tuple) else [key]
    at = next((at for at, part in enumerate(parts) if part is Ellipsis), len(parts))
    before, after = parts[:at], parts[at + 1 :]
    if (missing := 3 - len(before) - len(after)) < 0:
        raise IndexError("too many indices: a recording is (T, H, W)")
    return [*before, *[slice(None)] * missing, *after]


def frames_of(time: Any, length: int) -> range | list[int]:
    if isinstance(time, slice):
        return range(length)[time]
    indices = np.asarray(time)
    if indices.ndim > 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise IndexError("time takes an integer, a slice or a list of integers")
    if outside := [frame for frame in indices.flat if not -length <= int(frame) < length]:
        raise IndexError(f"frame {outside[0]} is out of range: the recording has {length} frames")
    return [int(frame) % length for frame in indices.flat]


def span_of(part: int | slice, length: int) -> tuple[int, int, int | slice]:
    """The start and length of the least stretch of an axis that holds a part, and the part's index in that stretch."""
    if not isinstance(part, slice):
        if not -length <= int(part) < length:
            raise IndexError(f"index {part} is out of range for an axis of {length} pixels")
        return int(part) % length, 1, 0
    if not (chosen := range(length)[part]):
        return 0, 1, slice(0, 0, 1)
    return min(chosen[0], chosen[-1]), abs(chosen[-1] - chosen[0]) + 1, slice(None, None, chosen.step)
