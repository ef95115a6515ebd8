"""Zarr stores that can be resumed. A job's chunk is one shard: one file, in which each image can be read alone."""

import math
import pathlib
from collections.abc import Mapping
from typing import Any

import zarr

from ._arrays import Floats
from ._job import Job

# The attribute that says how a store was made.
MARK = "spikeglow"
ELSEWHERE = "choose another output, or delete it"


def prepare(root: pathlib.Path, jobs: Mapping[str, Job]) -> dict[str, Any]:
    """Each job's array, which is created if need be. The name "" stands for the root."""
    if list(jobs) != [""]:
        for name in jobs:
            if not name or {"", ".", ".."} & set(name.split("/")) or any(n.startswith(f"{name}/") for n in jobs):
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


def shard_path(array: pathlib.Path, index: int, dimensions: int) -> pathlib.Path:
    return array.joinpath("c", str(index), *"0" * (dimensions - 1))


def missing(array: pathlib.Path, job: Job) -> list[int]:
    """Zarr names a shard only once it is whole. Its size also shows one that a full disk or a copy has cut short."""
    image_bytes, index_bytes = 4 * math.prod(job.shape[1:]), 16 * job.chunk + 4

    def is_whole(index: int) -> bool:
        path, images = shard_path(array, index, len(job.shape)), min(job.chunk, job.shape[0] - index * job.chunk)
        return path.is_file() and path.stat().st_size == images * image_bytes + index_bytes

    return [index for index in range(math.ceil(job.shape[0] / job.chunk)) if not is_whole(index)]


def write(path: pathlib.Path, first: int, images: Floats) -> None:
    # No image is all NaN, so Zarr needn't look for empty ones.
    array = zarr.open_array(path, mode="r+").with_config({"write_empty_chunks": True})
    # Zarr would read a damaged last shard, to add to it.
    shard_path(path, first // chunk_of(array), images.ndim).unlink(missing_ok=True)
    array[first : first + len(images)] = images


def remove_drafts(array: pathlib.Path) -> None:
    """What killed workers left."""
    for draft in array.glob("c/**/*.partial"):
        draft.unlink(missing_ok=True)
