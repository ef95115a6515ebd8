"""A spike recording that is read as it is needed."""

import operator
import os
import pathlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._arrays import Array, source_of
from ._indexing import frames_of, span_of, three_parts
from ._options import Frames, Open, Path, text, words

# Unpacked together before a step leaves out rows or columns.
FRAMES_AT_ONCE = 32


class Recording:
    """A spike recording, which slices like a bool array of (T, H, W), upright. Only the frames asked for are read.

    `source` is a .dat, .npy or .npz file, a folder of numbered .dat files, or an array. The keywords are the command
    line's for input: `size`, `cfa`, `orient`, `packed` and `key`.

    Threads and forked workers can share one. It pickles as its path, or as an h5py data set's file and name.
    """

    dtype = np.dtype(bool)
    ndim = 3

    def __init__(self, source: Path | Array, **options: Unpack[Open]) -> None:
        self._source, self._words = located(source), words(options)
        self._idle: dict[int, list[_native.Reader]] = {}
        self._length: int | None = None
        with self._reader() as reader:
            self._height, self._width, self._orient, self._light = reader.layout()

    @contextmanager
    def _reader(self) -> Iterator[_native.Reader]:
        """A reader that no other thread has. A forked child opens its own, as it would share a file's position."""
        idle = self._idle.setdefault(os.getpid(), [])
        try:
            reader = idle.pop()
        except IndexError:
            reader = None
        reader = reader or _native.Reader(source_of(self._source), self._words)
        try:
            yield reader
        finally:
            idle.append(reader)

    def _close_readers(self) -> None:
        """An archive's recordings would otherwise hold a file each."""
        self._idle.clear()

    def __getstate__(self) -> dict[str, Any]:
        is_hdf5 = type(self._source).__module__.startswith("h5py.")
        return {**vars(self), "_idle": {}, "_source": Hdf5Address(self._source) if is_hdf5 else self._source}

    @property
    def shape(self) -> tuple[int, int, int]:
        """(T, H, W)."""
        return len(self), self._height, self._width

    @property
    def cfa(self) -> str:
        """The colour pattern, or "none" for grey. Raises ValueError for a mosaic that nothing names."""
        with self._reader() as reader:
            return reader.cfa()

    @property
    def light(self) -> float | None:
        """Spikes a frame at white, if the simulator's sidecar says."""
        return self._light

    def __len__(self) -> int:
        """Its frames. A tagged stream is read once to count them."""
        if self._length is None:
            with self._reader() as reader:
                self._length = reader.length()
        return self._length

    def __getitem__(self, key: Any) -> Any:
        """Takes an index, a slice or a list along time, and then indices or slices of rows and columns."""
        time, *crop = three_parts(key)
        if not all(isinstance(part, int | np.integer | slice) for part in crop):
            raise IndexError("rows and columns take integers and slices; index the result for more")
        frames = frames_of(time, len(self))
        (top, height, rows), (left, width, columns) = map(span_of, crop, (self._height, self._width))
        with self._reader() as reader:

            def cropped(frames: range | list[int]) -> NDArray[np.bool_]:
                return reader.unpack(frames, (left, top), (width, height)).view(bool)[:, rows, columns]

            if all(isinstance(part, int) or part.step == 1 for part in (rows, columns)):
                spikes = cropped(frames)
            else:
                spikes = np.empty((len(frames), *cropped([]).shape[1:]), bool)
                for at in range(0, len(frames), FRAMES_AT_ONCE):
                    spikes[at : at + FRAMES_AT_ONCE] = cropped(frames[at : at + FRAMES_AT_ONCE])
        return spikes if isinstance(time, slice) or np.ndim(time) else spikes[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a recording's bits must be unpacked into a copy; leave out copy=False")
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        name = repr(str(self._source)) if isinstance(self._source, os.PathLike) else type(self._source).__name__
        return f"<Recording of {name}, {self._width}x{self._height}>"

    def _spelt(self, frames: Frames | None) -> str:
        """Frames as the command line takes them, which doesn't count from the end."""

        def counted(frame: Any) -> Any:
            return frame + len(self) if frame is not None and frame < 0 and frame >= -len(self) else frame

        if frames is None or isinstance(frames, str):
            return ":" if frames is None else frames
        if isinstance(frames, slice | range):
            return text(slice(counted(frames.start), counted(frames.stop), frames.step))
        if not hasattr(frames, "__index__"):
            raise TypeError(f"frames= can't be a {type(frames).__name__}; give an integer, a slice or a range")
        return text(counted(operator.index(frames)))


class Hdf5Address:
    """Unpickles as the data set, which h5py itself doesn't pickle."""

    def __init__(self, data_set: Any) -> None:
        self._address = os.path.abspath(data_set.file.filename), data_set.name

    def __reduce__(self) -> tuple[Any, ...]:
        return open_hdf5, self._address


def open_hdf5(path: str, name: str) -> Any:
    import h5py

    return h5py.File(path, "r")[name]


def located(source: Path | Array) -> Path | Array:
    """An array, or a path that another process or folder can open again."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = pathlib.Path(source).absolute()
    if source == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
        raise ValueError(f"{text(source)!r} is a pipe, which can't be read twice; push its bytes into a Reconstructor")
    return path


def recording_of(source: Path | Array, options: Mapping[str, Any]) -> Recording:
    if not isinstance(source, Recording):
        return Recording(source, **options)
    if given := [name for name, value in options.items() if value is not None]:
        raise TypeError(f"the Recording is already open; give {given[0]}= to Recording()")
    return source
