"""What only the Python package offers: arrays as input, slices, live streams, Dask and Zarr."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import spike_baselines as baselines
import spikeglow
import spikeglow.dask
import zarr
from inputs import CLIP, HD, ODD, Spikes, made, scratch
from race import Peer, Race

LONG = Spikes(400, 250, 4000)
EVERY_IMAGE = {"tfp": baselines.tfp_rates, "tfi": baselines.tfi_rates}


def middle_tfi(spikes: np.ndarray) -> np.ndarray:
    gap, fired = np.ones(spikes.shape[1:], np.uint8), spikes.astype(np.uint8, order="C", copy=False)
    for side in fired[20:], fired[19::-1]:
        silent = np.ones_like(gap)
        for frame in side:
            silent &= ~frame
            gap += silent
    return np.asarray(np.float32(1) / gap)


ONE_IMAGE: dict[str, Callable[[np.ndarray], object]] = {
    "tfp": lambda spikes: spikes.sum(0, dtype=np.uint8) * np.float32(1 / 41),
    "tfi": middle_tfi,
    "fusion": lambda spikes: baselines.guided(spikes, 20, False),
}


def reconstruct(source: Any, backend: Any, **options: Any) -> np.ndarray:
    return spikeglow.reconstruct(source, backend=backend, **options)


def one_image(method: str, arrange: Callable[[np.ndarray], np.ndarray]) -> Race:
    spikes = arrange(CLIP.load())
    peer = Peer("OpenCV `guided`" if method == "fusion" else "NumPy", partial(ONE_IMAGE[method], spikes))
    return Race(python=partial(reconstruct, spikes, method=method, frames=20), peers=[peer])


def every_image(method: str) -> Race:
    spikes = np.ascontiguousarray(ODD.load())
    peer = Peer("NumPy", partial(EVERY_IMAGE[method], spikes))
    return Race(python=partial(reconstruct, spikes, method=method), peers=[peer])


def from_hdf5() -> Race:
    def save(path: Path) -> None:
        with h5py.File(path, "w") as file:
            file.create_dataset("spikes", data=ODD.load(), chunks=(8, ODD.height, ODD.width), compression="gzip")

    spikes = h5py.File(made("spikes.h5", save))["spikes"]
    return Race(
        python=partial(reconstruct, spikes, method="tfi"),
        peers=[Peer("h5py, NumPy", lambda: baselines.tfi_rates(spikes[:]))],
        floor=Peer("h5py", lambda: spikes[:]),
    )


def slices(spikes: Spikes, rows: slice, columns: slice) -> Race:
    """As a data loader takes them: 41 frames from each of a few places."""
    recording = spikeglow.Recording(spikes.path, size=spikes.size, cfa="none")
    stored = spikes.stored().reshape(spikes.length, spikes.height, -1)
    firsts = [k * (spikes.length - 41) // 7 for k in range(8)]
    left, right, _ = columns.indices(spikes.width)

    def unpacked(first: int) -> np.ndarray:
        part = stored[first : first + 41, ::-1][:, rows, left // 8 : -(-right // 8)]
        return np.unpackbits(part, axis=2, bitorder="little")[..., left % 8 :][..., : right - left]

    return Race(
        python=lambda _: [recording[first : first + 41, rows, columns].shape for first in firsts],
        peers=[Peer("NumPy", lambda: [unpacked(first).shape for first in firsts])],
        uses_backend=False,
    )


def live(method: Any) -> Race:
    """Bytes arrive 100 frames at a time, and no image is kept."""
    stored, step = ODD.path.read_bytes(), 100 * ODD.frame_bytes

    def push(backend: Any) -> None:
        stream = spikeglow.Reconstructor(method=method, size=ODD.size, backend=backend)
        for first in range(0, len(stored), step):
            stream.push(stored[first : first + step])
        stream.finish()

    def windows() -> None:
        for first in range(0, ODD.length, 100):
            EVERY_IMAGE[method](ODD.load(max(0, first - 40), 140))

    at_once = Peer("NumPy, all at once", lambda: EVERY_IMAGE[method](ODD.load()))
    return Race(python=push, peers=[Peer("NumPy", windows), at_once])


def into_zarr(images: Callable[[int], np.ndarray], firsts: range, count: int) -> None:
    """Each block of images is a chunk, which Zarr writes quickest."""
    shape = (count, LONG.height, LONG.width)
    array = zarr.create_array(
        scratch("peer.zarr"), shape=(len(firsts) * count, *shape[1:]), chunks=shape, dtype="f4", compressors=None
    )
    for index, first in enumerate(firsts):
        array[index * count : (index + 1) * count] = images(first)


def tfi_blocks(first: int) -> np.ndarray:
    return baselines.tfi_rates(LONG.load(first - 20, 240))[20:-20]


def to_zarr() -> Race:
    options: dict[str, Any] = {"method": "tfi", "frames": "100:2100", "size": LONG.size}
    images = np.ones((200, LONG.height, LONG.width), np.float32)

    def write() -> None:
        with scratch("floor").open("wb") as file:
            file.writelines([images.data] * 10)

    return Race(
        python=lambda backend: spikeglow.dask.to_zarr(LONG.path, scratch("a.zarr"), backend=backend, **options),
        peers=[Peer("NumPy, Zarr", partial(into_zarr, tfi_blocks, range(100, 2100, 200), 200))],
        floor=Peer("the disk", write),
        is_long=True,
    )


def lazy_mean() -> Race:
    options: dict[str, Any] = {"method": "tfi", "frames": "100:2100", "size": LONG.size}

    def mean(backend: Any) -> object:
        return spikeglow.dask.reconstruct(LONG.path, backend=backend, **options).mean(axis=0).compute()

    peer = Peer("NumPy", lambda: sum(tfi_blocks(first).sum(0) for first in range(100, 2100, 200)) / 2000)
    return Race(python=mean, peers=[peer], is_long=True)


def on_a_cluster() -> Race:
    """`spikeglow-zarr`, with the start of its local cluster."""

    def command(backend: str) -> None:
        words = [LONG.path, "--size", LONG.size, "--frames=::8", "--chunk=125", "--backend", backend]
        program = Path(sys.executable).with_name("spikeglow-zarr")
        subprocess.run(list(map(str, [program, *words, "-o", scratch("a.zarr")])), check=True, capture_output=True)

    def guided(first: int) -> np.ndarray:
        return baselines.guided(LONG.load(first, 41), 20, False)[None]

    peer = Peer("OpenCV `guided`, Zarr", partial(into_zarr, guided, range(0, 80, 8), 1), share=80 / LONG.length)
    return Race(python=command, peers=[peer], is_long=True)


EVERYTHING = slice(None)
RACES: dict[str, Callable[[], Race]] = {
    **{f"`{m}`, one image of a 41x250x250 array": partial(one_image, m, np.ascontiguousarray) for m in ONE_IMAGE},
    "`tfi`, the same in float32": partial(one_image, "tfi", lambda spikes: spikes.astype(np.float32)),
    "`tfi`, the same in Fortran order": partial(one_image, "tfi", np.asfortranarray),
    **{f"`{m}`, all of a 1000x217x333 array": partial(every_image, m) for m in EVERY_IMAGE},
    "`tfi`, the same from gzipped HDF5": from_hdf5,
    "8 slices of 41 frames at 400x250": partial(slices, LONG, EVERYTHING, EVERYTHING),
    "8 patches of 41x128x128 from 1920x1080": partial(slices, HD, slice(301, 429), slice(501, 629)),
    **{f"`{m}`, 1,000 live frames at 333x217": partial(live, m) for m in EVERY_IMAGE},
    "`tfi`, Dask's mean of 2,000 images at 400x250": lazy_mean,
    "`tfi`, 2,000 images at 400x250 into Zarr": to_zarr,
    "`fusion`, 500 images into Zarr on a new cluster": on_a_cluster,
}
