"""A reconstruction that is cut into chunks along time."""

import hashlib
import math
import os
import pathlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from . import _native
from ._arrays import BLOCK_BYTES, Array, Floats
from ._calibration import Calibration, recipe_of
from ._options import Path, split
from ._recording import Recording, recording_of
from ._spikes import reconstruct

# Enough images that their margins cost little, in whole batches of the engine.
CHUNK_BYTES, BATCH = 256 << 20, 32


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs for any chunk."""

    recording: Recording
    recipe: dict[str, Any]
    frames: range
    shape: tuple[int, ...]
    chunk: int

    @property
    def chunks(self) -> int:
        return -(-len(self.frames) // self.chunk)

    @property
    def image_bytes(self) -> int:
        return 4 * math.prod(self.shape[1:])

    def frames_in(self, index: int) -> range:
        return self.frames[index * self.chunk :][: self.chunk]

    @classmethod
    def plan(cls, source: Path | Array, chunk: int | None, options: Mapping[str, Any]) -> Self:
        opening, recipe = split(options)
        recording = recording_of(source, opening)
        with recording._reader() as reader:
            spelt = recording._spelt(recipe.pop("frames", None))
            frames, recording._length = range(*reader.span(spelt)), reader.length()
        # Workers may run in another folder.
        for name in ("calibration", "weights"):
            if isinstance(recipe.get(name), str | os.PathLike):
                recipe[name] = os.path.abspath(recipe[name])
        if recipe.get("flow"):
            recipe["flow"] = tuple(map(os.path.abspath, recipe["flow"]))
        # One image shows any mistake now, before a store is made for it. The device is left to the workers.
        _native.resolve("reconstruct", recipe_of(recipe)[0])
        trial: dict[str, Any] = {**recipe, "backend": "cpu", "frames": frames[0]}
        image = reconstruct(recording, **trial)
        if chunk is None:
            chunk = max(1, CHUNK_BYTES // (BATCH * image.nbytes)) * BATCH
        elif not isinstance(chunk, int) or chunk < 1:
            raise ValueError(f"chunk={chunk} can't be used; give 1 image or more")
        recording._close_readers()
        return cls(recording, recipe, frames, (len(frames), *image.shape[1:]), min(chunk, len(frames)))

    def images(self, frames: range) -> Floats:
        return reconstruct(self.recording, frames=frames, **self.recipe)

    def write(self, index: int, path: pathlib.Path) -> None:
        """Writes a chunk's images end to end, a batch at a time."""
        with self.recording._reader() as reader:
            reader.write(*recipe_of({**self.recipe, "frames": self.frames_in(index)}), path)

    def identity(self) -> dict[str, Any]:
        """What the images depend on. Contents stand for paths, so that files may move."""
        words, _ = recipe_of(self.recipe)
        settings: dict[str, Any] = _native.resolve("reconstruct", words)
        for name in ("backend", "batch"):
            settings.pop(name, None)
        for name in ("weights", "flow"):
            settings[name] = [digest_of(pathlib.Path(path)) for path in settings.get(name, [])]
        if calibration := self.recipe.get("calibration"):
            gain, dark = (
                calibration if isinstance(calibration, Calibration) else Calibration.load(calibration)
            )._planes()
            settings["calibration"] = [hashlib.sha256(gain.tobytes() + dark.tobytes()).hexdigest()]
        length, height, width = self.recording.shape
        return {
            **{name: " ".join(values) for name, values in settings.items() if values},
            "frames": f"{self.frames.start}:{self.frames.stop}:{self.frames.step}",
            "size": f"{width}x{height}",
            "cfa": self.recording.cfa,
            "orient": self.recording._orient,
            "input": f"{length} frames, {self._input_digest()}",
            "version": _native.VERSION,
        }

    def _input_digest(self) -> str:
        """Of every frame, as an edit anywhere would leave stale images."""
        digest = hashlib.sha256()
        with self.recording._reader() as reader:
            count = max(1, BLOCK_BYTES // len(reader.stored(0, 1)))
            for first in range(0, reader.length(), count):
                digest.update(reader.stored(first, count))
        self.recording._close_readers()
        return digest.hexdigest()


def digest_of(path: pathlib.Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.glob("*.flo")) if path.is_dir() else [path]:
        digest.update(file.read_bytes())
    return digest.hexdigest()
