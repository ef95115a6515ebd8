"""Zarr stores that can be resumed. A job's chunk is one shard: one file, in which each image can be read alone."""

import math
import pathlib
import uuid
from collections.abc import Mapping
from typing import Any

import google_crc32c
import numpy as np
import zarr

from ._job import Job

# The attribute that says how a store was made.
MARK = "spikeglow"
ELSEWHERE = "choose another output, or delete it"


def prepare(root: pathlib.Path, jobs: Mapping[str, Job]) -> dict[str, Any]:
    """Each job's array, which is created if need be. The name "" stands for the root."""
    if list(jobs) != [""]:
        groups = {str(group) for name in jobs for group in pathlib.PurePosixPath(name).parents}
        for name in jobs:
            if {"", ".", ".."} & set(name.split("/")) or name in groups:
                raise ValueError(f"{name!r} can't name an array beside the others; rename that recording")
    identities = {name: job.identity() for name, job in jobs.items()}
    is_group = "" not in jobs
    if is_group and made_as(root) not in (None, {}):
        raise ValueError(f"{str(root)!r} holds one recording, not a folder of them; {ELSEWHERE}")
    existing = {name: made_as(root / name) for name in jobs}
    for name, theirs in existing.items():
        ours, place = identities[name], str(root / name)
        if theirs == {}:
            raise ValueError(f"{place!r} holds a folder of recordings, not one; {ELSEWHERE}")
        if theirs not in (None, ours):
            # The frames follow from the input, so that is named first.
            keys = ("input", *sorted(ours.keys() | theirs.keys()))
            key = next(key for key in keys if theirs.get(key) != ours.get(key))
            how = "from other input" if key == "input" else f"with {key} {theirs.get(key)}, not {ours.get(key)}"
            raise ValueError(f"{place!r} was made {how}; {ELSEWHERE}")
    if is_group and made_as(root) is None:
        zarr.create_group(root, attributes={MARK: {}})
    for name, job in jobs.items():
        if existing[name] is None:
            zarr.create_array(
                root,
                name=name or None,
                shape=job.shape,
                dtype="float32",
                chunks=(1, *job.shape[1:]),
                shards=(job.chunk, *job.shape[1:]),
                # Noise hardly compresses, and trying takes longer than reconstructing.
                compressors=None,
                fill_value=math.nan,
                dimension_names=("frame", "y", "x", "colour")[: len(job.shape)],
                attributes={MARK: identities[name]},
            )
    return {name: zarr.open_array(root / name, mode="r") for name in jobs}


def made_as(place: pathlib.Path) -> Any:
    """An array's identity, {} for a group, or None where there is nothing yet."""
    if not place.exists() or (place.is_dir() and not any(place.iterdir())):
        return None
    attributes = zarr.open(place, mode="r").attrs if (place / "zarr.json").is_file() else {}
    if MARK not in attributes:
        raise ValueError(f"{str(place)!r} exists, and is not a store that spikeglow made; choose another output")
    return attributes[MARK]


def chunk_of(array: Any) -> int:
    return int(array.shards[0])


def shard_path(array: pathlib.Path, job: Job, index: int) -> pathlib.Path:
    return array.joinpath("c", str(index), *"0" * (len(job.shape) - 1))


def shard_index(job: Job, index: int) -> bytes:
    """What ends a shard: each image's offset and length, with all bits set past the array's end, and then a CRC."""
    count, table = len(job.frames_in(index)), np.full((job.chunk, 2), 2**64 - 1, "<u8")
    table[:count, 0], table[:count, 1] = job.image_bytes * np.arange(count), job.image_bytes
    return table.tobytes() + int(google_crc32c.value(table.tobytes())).to_bytes(4, "little")


def missing(array: pathlib.Path, job: Job) -> list[int]:
    """A shard gets its name only once it is whole. Its size also shows one that a copy has cut short."""

    def is_whole(index: int) -> bool:
        path, images = shard_path(array, job, index), len(job.frames_in(index))
        return path.is_file() and path.stat().st_size == images * job.image_bytes + len(shard_index(job, index))

    return [index for index in range(job.chunks) if not is_whole(index)]


def write(array: pathlib.Path, job: Job, index: int) -> None:
    """Images go from the engine into the file. Zarr's own writer would hold them all, and copy them several times."""
    path = shard_path(array, job, index)
    # A worker that doesn't share the folder must not make its own.
    if not array.is_dir():
        raise FileNotFoundError(f"{str(array)!r} is not there; use a folder that all workers share")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        job.write(index, draft)
        with draft.open("ab") as file:
            file.write(shard_index(job, index))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(array: pathlib.Path) -> None:
    """What killed workers left."""
    for draft in array.glob("c/**/*.partial"):
        draft.unlink(missing_ok=True)
