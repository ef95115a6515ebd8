"""What is computed from spikes."""

import operator
from typing import Unpack

import numpy as np

from . import _native
from ._arrays import Array, Blocks, Floats, picture_of, source_of
from ._calibration import Calibration, recipe_of
from ._options import Backend, Open, Path, Reconstruct, split, words
from ._recording import Recording, located, recording_of


def reconstruct(source: Path | Array, **options: Unpack[Reconstruct]) -> Floats:
    """Turns spikes into images: float32 (n, H, W), or (n, H, W, 3) in RGB, linear, in spikes a frame.

    `source` is a path, a `Recording`, or an array of (T, H, W) that holds 0 and 1, or 0 and 255. Only the frames near
    those asked for are read. The keywords are the options of `spikeglow reconstruct`, chiefly:

    method: "tfi", "tfp", "guided", "fusion", "ssl" or "net".
    frames: an index, a slice, a range, or text such as "0:200:10"; all by default. Image k shows the instant of
        frame k. n is 1 for one frame, and a frame past the end is an error.
    cfa: the colour pattern of the upright image, where no sidecar names it.
    calibration: a `Calibration`, or its file.
    weights: your own .safetensors for "ssl" or "net".
    """
    opening, recipe = split(options)
    recording = recording_of(source, opening)
    recipe["frames"] = recording._spelt(recipe.get("frames"))
    with recording._reader() as reader:
        return reader.reconstruct(*recipe_of(recipe))


class Reconstructor:
    """Takes frames as they arrive, and gives the same images as `reconstruct`, in order and in constant memory.

    The keywords are those of `reconstruct`. Nothing is guessed from the content, so colour needs `cfa`, and bytes need
    `size`. It belongs to one thread at a time, in the process that made it.
    """

    def __init__(self, **options: Unpack[Reconstruct]) -> None:
        opening, recipe = split(options)
        if opening.get("packed") is not None:
            raise ValueError("a stream takes no packed=; push whole frames, or packed bits as bytes")
        self._stream = _native.Stream(words(opening), *recipe_of(recipe))

    def push(self, spikes: Array | bytes | bytearray | memoryview, *, wait: bool = False) -> Floats:
        """Takes frames as (T, H, W) or (H, W), or any number of bytes of a plain .dat, and gives the images now ready.

        There may be none, as a method looks ahead. Work goes on between calls, unless `wait` waits for it.
        """
        if isinstance(spikes, bytes | bytearray | memoryview):
            return self._stream.push_bytes(np.frombuffer(spikes, np.uint8), wait)
        blocks = Blocks(spikes)
        return self._stream.push_array(blocks, f"{blocks.shape[-1]}x{blocks.shape[-2]}", wait)

    def finish(self) -> Floats:
        """Ends the stream, and gives the remaining images."""
        return self._stream.finish()


def flow(
    first: Path | Array,
    second: Path | Array | None = None,
    *,
    frames: tuple[int, int] | None = None,
    backend: Backend | None = None,
    **options: Unpack[Open],
) -> Floats:
    """Dense optical flow: float32 (H, W, 2), in pixels to the right and down.

    `flow(first, second)` takes two pictures: files, or arrays of (H, W) or (H, W, 3), with floats' white at 1.
    `flow(recording, frames=(100, 109))` takes two instants of spikes, and the keywords of `Recording`.
    """
    compute = words({"backend": backend})
    if second is not None and frames is None and not options:
        return _native.flow(picture_of(first, "first"), picture_of(second, "second"), compute)
    if second is not None or frames is None:
        raise TypeError("give two pictures alone, or a recording and frames=(A, B)")
    if len(frames) != 2 or min(map(operator.index, frames)) < 0:
        raise ValueError(f"frames={frames} can't be used; give two frames, counted from 0")
    with recording_of(first, options)._reader() as reader:
        return reader.flow(frames, compute)


def calibrate(*, dark: Path | Array, flat: Path | Array, **options: Unpack[Open]) -> Calibration:
    """Measures each pixel's gain and dark current, and finds stuck pixels.

    `dark` is a recording with the lens capped, and `flat` one of an even, steady light at about 0.4 spikes a frame.
    Record 2,000 frames or more of each. The other keywords are those of `Recording`.
    """

    def reader_of(source: Path | Array, like: _native.Reader | None) -> _native.Reader:
        if isinstance(source, Recording):
            return _native.Reader(source_of(source._source), recording_of(source, options)._words, like)
        return _native.Reader(source_of(located(source)), words(options), like)

    lit = reader_of(flat, None)
    return Calibration(*lit.calibrate(reader_of(dark, lit)))
