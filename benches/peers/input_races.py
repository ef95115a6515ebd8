"""Each form of a spike recording, read for a few `tfp` images."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import spikeglow
import tool_baselines as peer
import zoo
from inputs import CLIP, HD, ODD, TEN_GB, Spikes, made, read_through, scratch
from race import Peer, Race, Races

CAMERA = Spikes(400, 250, 1000)
PCIE = Spikes(1000, 1000, 400)


def sparse(path: Path, length: int, opened: Callable[[], peer.Read], first: int = 20, **options: str) -> Race:
    """Windows that meet end to end, so that each frame is read once. Only the peer is told the layout."""
    frames, output = range(first, length - peer.WINDOW // 2, peer.WINDOW), scratch("rates.npy")
    keywords: dict[str, Any] = {"method": "tfp", "frames": f"{frames.start}:{frames.stop}:{frames.step}", **options}
    job = ["reconstruct", *(f"--{name}={value}" for name, value in keywords.items()), path]
    return Race(
        command=[*job, "-o", output],
        rust=[*job, path, path],
        python=lambda backend: spikeglow.reconstruct(path, backend=backend, **keywords),
        peers=[Peer("NumPy", lambda: peer.window_rates(opened(), frames), partial(np.save, output))],
    )


def frames_of(stored: np.ndarray, spikes: Spikes, row_bits: int | None = None) -> peer.Read:
    stored = stored.reshape(spikes.length, -1)
    return lambda first, end: peer.unpacked(stored[first:end], spikes.width, spikes.height, row_bits)


def plain() -> Race:
    return sparse(ODD.path, ODD.length, lambda: frames_of(ODD.stored(), ODD))


def padded() -> Race:
    def pad(path: Path) -> None:
        np.pad(peer.mapped(CAMERA.path, 50), ((0, 0), (0, 2))).tofile(path)

    path = made("padded.dat", pad)
    return sparse(path, CAMERA.length, lambda: frames_of(np.memmap(path, mode="r"), CAMERA, 416))


def folder() -> Race:
    def split(path: Path) -> None:
        path.mkdir()
        for number, part in enumerate(np.array_split(np.fromfile(ODD.path, np.uint8), 24)):
            part.tofile(path / f"{number}.dat")

    def joined() -> peer.Read:
        parts = sorted(path.iterdir(), key=lambda part: int(part.stem))
        return frames_of(np.concatenate([np.fromfile(part, np.uint8) for part in parts]), ODD)

    return sparse(path := made("parts", split), ODD.length, joined)


def pipe() -> Race:
    race = sparse(Path("-"), ODD.length, lambda: frames_of(piped(), ODD))
    race.stdin, race.rust, race.python = ODD.path, (), None
    return race


def piped() -> np.ndarray:
    return np.frombuffer(subprocess.check_output(["cat", ODD.path]), np.uint8)


def tagged(length: int, first: int) -> Race:
    def record(path: Path) -> None:
        row, side = np.divmod(np.arange(peer.BLOCKS), 2)
        tags = np.where(row < 500, side << 10 | 500 - row, (2 + side) << 10 | row - 499).astype("<u2") << 4
        blocks = np.zeros((PCIE.length, peer.BLOCKS, peer.BLOCK_BYTES), np.uint8)
        for frame, stored in enumerate(blocks):
            stored[:, :63] = np.packbits(PCIE.load(frame, 1).reshape(-1, 500), axis=1, bitorder="little")
        blocks.view("<u2")[..., -1] |= tags
        with path.open("wb") as file:
            file.writelines([blocks.data] * (length // PCIE.length))

    path = made(f"tagged-{length}.dat", record)
    return sparse(path, length, partial(peer.tagged, path), first)


def array(name: str, convert: Callable[[np.ndarray], np.ndarray]) -> Race:
    def opened() -> peer.Read:
        spikes = np.load(path, mmap_mode="r")
        spikes = spikes.view(np.uint8) if spikes.dtype == bool else spikes
        return lambda first, end: spikes[first:end]

    path = made(f"{name}.npy", lambda path: np.save(path, convert(ODD.load())))
    race = sparse(path, ODD.length, opened)
    race.floor = Peer("reading", partial(read_through, path))
    return race


def packed(along: str, axis: int) -> Race:
    def read(bits: np.ndarray, first: int, end: int) -> np.ndarray:
        if along == "width":
            return np.unpackbits(bits[first:end], axis=2, count=ODD.width, bitorder="little")
        # Much quicker than unpackbits along the first axis.
        return np.stack([bits[frame // 8] >> frame % 8 & 1 for frame in range(first, end)])

    path = made(f"{along}.npy", lambda path: np.save(path, np.packbits(ODD.load(), axis, bitorder="little")))
    return sparse(path, ODD.length, lambda: partial(read, np.load(path, mmap_mode="r")), packed=along)


def archive(save: Callable[..., None]) -> Race:
    def opened() -> peer.Read:
        spikes = np.load(path)["spk"]
        return lambda first, end: spikes[first:end]

    path = made(f"{save.__name__}.npz", lambda path: save(path, spk=ODD.load()))
    return sparse(path, ODD.length, opened)


def bits(spikes: Spikes) -> Race:
    path, width, height = spikes.path, spikes.width, spikes.height
    load = zoo.names_in("utils/spike_utils.py")["load_vidar_dat"]
    return Race(
        python=lambda _: spikeglow.Recording(path)[:],
        peers=[Peer("NumPy", spikes.load), Peer("spikezoo", partial(load, path, height, width))],
        floor=Peer("filling the array", partial(np.ones, (spikes.length, height, width), bool)),
        uses_backend=False,
    )


def info(spikes: Spikes) -> Race:
    """The peer is told the layout, and samples the firing rate at the same three places."""

    def rate() -> float:
        stored = spikes.stored()
        starts = {0, max(len(stored) - 96, 0) // 2, max(len(stored) - 96, 0)}
        return float(np.mean([np.bitwise_count(stored[first : first + 96, ::101]).mean() / 8 for first in starts]))

    return Race(command=["info", spikes.path], peers=[Peer("NumPy", rate)], uses_backend=False)


RACES: Races = {
    "Read a plain .dat": plain,
    "Read a padded .dat": padded,
    "Read a folder of .dat": folder,
    "Read a pipe": pipe,
    "Read a tagged .dat": partial(tagged, 400, 20),
    "Read the end of a tagged 1 GB": partial(tagged, 8000, 7979),
    "Read a uint8 .npy": partial(array, "uint8", np.ascontiguousarray),
    "Read a bool .npy": partial(array, "bool", partial(np.ascontiguousarray, dtype=bool)),
    "Read a float32 .npy": partial(array, "float32", partial(np.ascontiguousarray, dtype=np.float32)),
    "Read a Fortran-order .npy": partial(array, "fortran", np.asfortranarray),
    "Read a .npy packed in time": partial(packed, "time", 0),
    "Read a .npy packed in width": partial(packed, "width", 2),
    "Read a .npz": partial(archive, np.savez),
    "Read a compressed .npz": partial(archive, np.savez_compressed),
    "Unpack a .dat into an array": partial(bits, CAMERA),
    "`info`, 250x250": partial(info, CLIP),
    "`info`, 1920x1080": partial(info, HD),
    "`info`, 10 GB": partial(info, TEN_GB),
}
