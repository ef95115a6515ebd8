"""Arrays of any kind, as the bytes that Rust reads."""

import math
import os
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._options import Path

# Small enough to stay in the cache, and large enough that fetching one costs little.
BLOCK_BYTES = 1 << 20
LARGEST_BLOCK_BYTES = 256 << 20
CACHE_LINE = 64


class Array(Protocol):
    """A NumPy array, an h5py data set, a Zarr array, a CPU torch tensor, or whatever slices as they do."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, key: Any, /) -> Any: ...


Floats = NDArray[np.float32]
Picture = Path | tuple[NDArray[np.uint8], tuple[int, ...]]


def to_numpy(array: Any) -> NDArray[Any]:
    """The same values in a dtype that Rust reads, and in the same memory where that can be."""
    if hasattr(array, "detach"):
        if array.device.type != "cpu":
            raise TypeError(f"the tensor is on {array.device}; move it with .cpu()")
        # NumPy has no bfloat16 or float8.
        is_foreign = array.is_floating_point() and not str(array.dtype).endswith((".float16", ".float32", ".float64"))
        array = (array.detach().float() if is_foreign else array.detach()).numpy()
    values = np.asarray(array)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"the array holds {values.dtype}; give bool, integers or floats")
    return values.astype(np.float64) if values.itemsize > 8 else values


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


class Blocks:
    """An array in C order, a few frames at a time. One that already is in C order is one block, and isn't copied."""

    def __init__(self, array: Any) -> None:
        if not hasattr(array, "shape") or len(array.shape) < 3:
            array = to_numpy(array)
            if array.ndim < 2:
                raise ValueError(f"the array has the shape {array.shape}; give frames as (T, H, W)")
            array = array[None] if array.ndim == 2 else array
        self._array, self.shape = array, tuple(array.shape)
        # Batch axes of length 1 come before time.
        axis = next((axis for axis, length in enumerate(self.shape[:-3]) if length != 1), len(self.shape) - 3)
        self._batch = (0,) * axis
        dtype = to_numpy(array[:0]).dtype
        self.dtype, self._frame_bytes = dtype.str, max(1, math.prod(self.shape[axis + 1 :]) * dtype.itemsize)
        self._frames, most = (max(1, room // self._frame_bytes) for room in (BLOCK_BYTES, LARGEST_BLOCK_BYTES))
        if isinstance(array, np.ndarray) and array.flags.c_contiguous and array.dtype == dtype:
            self._frames = self.shape[axis]
        elif isinstance(array, np.ndarray) and abs(array.strides[axis]) < CACHE_LINE:
            # Neighbouring frames share their cache lines, as in Fortran order.
            self._frames = max(self._frames, min(CACHE_LINE // array.itemsize, most))
        elif (chunks := getattr(array, "chunks", None)) and isinstance(chunks[axis], int):
            # A stored chunk is decompressed whole, however little of it is asked for.
            whole = -(-self._frames // chunks[axis]) * chunks[axis]
            self._frames = min(whole, most)

    def around(self, offset: int) -> tuple[int, NDArray[np.uint8]]:
        """The block that holds the byte at this offset, after its own offset."""
        first = offset // self._frame_bytes // self._frames * self._frames
        block = self._array[(*self._batch, slice(first, first + self._frames))]
        return first * self._frame_bytes, bytes_of(to_numpy(block))


def source_of(source: Path | Array) -> Path | Blocks:
    return source if isinstance(source, str | os.PathLike) else Blocks(source)


def floats_of(array: Any, name: str) -> Floats:
    """A picture's values, with white at 1. It is at 65535 in uint16, and at 255 in other integers."""
    values = to_numpy(array)
    if values.dtype.kind in "bf":
        return np.require(values, np.float32, ["C", "A"])
    white = 65535 if (values.dtype.kind, values.itemsize) == ("u", 2) else 255
    if values.size and not 0 <= values.min() <= values.max() <= white:
        raise ValueError(f"{name} is {values.dtype} beyond 0 to 255; give uint16, or floats with white at 1")
    return np.ascontiguousarray(values, np.float32) / np.float32(white)


def picture_of(picture: Path | Array, name: str) -> Picture:
    if isinstance(picture, str | os.PathLike):
        return picture
    values = to_numpy(picture)
    if values.ndim not in (2, 3) or values.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"{name} has the shape {values.shape}; give a picture as (H, W) or (H, W, 3)")
    values = np.atleast_3d(values)[..., :3]
    if values.dtype not in (np.uint8, np.uint16):
        values = floats_of(values, name)
        if not np.isfinite(values).all():
            raise ValueError(f"{name} holds NaN or infinity; replace them, as with numpy.nan_to_num")
    return bytes_of(values), (*values.shape, values.itemsize)
