"""Recordings as lazy arrays of images, and as Zarr. It needs `pip install "spikeglow[dask]"`."""

import dataclasses
import functools
import os
import pathlib
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Unpack

try:
    import dask.array as da
    import distributed
    from dask.delayed import delayed

    from . import _store
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f'{error}; install it with pip install "spikeglow[dask]"', name=error.name) from None

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, Floats
from ._job import Job
from ._options import Path, Reconstruct

__all__ = ["reconstruct", "to_zarr"]


def reconstruct(source: Path | Array, *, chunk: int | None = None, **options: Unpack[Reconstruct]) -> da.Array:
    """As `spikeglow.reconstruct`, but lazily, with the same bytes whatever the chunks.

    Each chunk has `chunk` images, by default about 256 MB of them, and reads its own frames and their margins. On a
    cluster, every worker must find a path at the same place.
    """
    job = Job.plan(source, chunk, options)
    frames = da.arange(job.frames.start, job.frames.stop, job.frames.step, chunks=job.chunk)
    # One node of the graph, so that a worker is sent the recording once and keeps it open.
    shared = delayed(_Shared(job), name=f"recording-{uuid.uuid4().hex}", traverse=False)
    images: da.Array = frames.map_blocks(
        _images,
        shared,
        new_axis=list(range(1, len(job.shape))),
        chunks=(*frames.chunks, *job.shape[1:]),
        meta=np.empty((0,) * len(job.shape), np.float32),
    )
    return images


class _Shared:
    """Keeps Dask from taking a job apart."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _images(frames: NDArray[np.int64], shared: _Shared) -> Floats:
    return shared.job.images(range(frames[0], frames[-1] + 1, shared.job.frames.step))


def to_zarr(
    source: Path | Array | Mapping[str, Path | Array],
    store: Path,
    *,
    client: distributed.Client | None = None,
    chunk: int | None = None,
    progress: Callable[[int, int], object] | None = None,
    **options: Unpack[Reconstruct],
) -> int:
    """Reconstructs into a Zarr folder, and counts the chunks written. A second run writes only the missing ones.

    A recording makes an array, and a mapping of names to recordings a group of them. The chunks run on `client`'s
    workers, or else in this process. `progress` is told how many are done, and of how many. A store from other input
    or other settings raises ValueError, and stays as it is.
    """
    work = plan_store(source, store, chunk, options)
    return write_store(work, client, progress)


@dataclasses.dataclass(frozen=True)
class Work:
    """A recording, the array that its images go to, and the chunks that this lacks."""

    job: Job
    array: pathlib.Path
    missing: list[int]


def plan_store(
    source: Path | Array | Mapping[str, Path | Array], store: Path, chunk: int | None, options: Mapping[str, Any]
) -> list[Work]:
    """Checks every recording against the store before anything is written, and then creates what it lacks."""
    if "://" in os.fspath(store):
        raise ValueError(f"{store!r} is a URL; give a folder that every worker can reach")
    root = pathlib.Path(store).absolute()
    sources = source if isinstance(source, Mapping) else {"": source}
    jobs = {name: Job.plan(recording, chunk, options) for name, recording in sources.items()}
    work = []
    for name, array in _store.prepare(root, jobs).items():
        job = dataclasses.replace(jobs[name], chunk=_store.chunk_of(array))
        work.append(Work(job, root / name, _store.missing(root / name, job)))
    return work


def write_store(
    work: list[Work], client: distributed.Client | None, progress: Callable[[int, int], object] | None
) -> int:
    total = sum(len(part.missing) for part in work)
    written = _on_workers(client, work) if client else _here(work)
    for done, _ in enumerate(written, 1):
        if progress:
            progress(done, total)
    for part in work:
        _store.remove_drafts(part.array)
        if lost := _store.missing(part.array, part.job):
            raise OSError(f"{len(lost)} chunks never reached {str(part.array)!r}; use a folder that all workers share")
    return total


def _here(work: list[Work]) -> Iterator[None]:
    for part in work:
        for index in part.missing:
            _store.write(part.array, part.job, index)
            yield
        part.job.recording._close_readers()


def _on_workers(client: distributed.Client, work: list[Work]) -> Iterator[None]:
    futures = []
    try:
        for part in work:
            # A task's result, unlike scattered data, is made again if its worker dies. It keeps the recording open.
            shared = client.submit(functools.partial(_Shared, part.job), pure=False)
            futures += client.map(_write_shared, part.missing, shared=shared, array=part.array, pure=False)
        for future in distributed.as_completed(futures):
            yield future.result()
    finally:
        client.cancel(futures)


def _write_shared(index: int, shared: _Shared, array: pathlib.Path) -> None:
    _store.write(array, shared.job, index)
