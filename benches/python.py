"""Times the Python package beside the command line, and Dask beside one process. Exits 1 where a target is missed.

Run it in an environment that has a release build of spikeglow[dask], after `cargo build --release`.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import spikeglow
import spikeglow.dask
from spikeglow._zarr_command import connected

ROOT = Path(__file__).resolve().parents[1]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, stderr=subprocess.DEVNULL)


def record(path: Path, size: str, cfa: str, repeats: int) -> None:
    spikes = spikeglow.simulate(ROOT / "assets/coffee.png", size=size, cfa=cfa, length=64, backend="cpu").spikes
    path.write_bytes(np.packbits(spikes[:, ::-1], bitorder="little").tobytes() * repeats)


def beside_the_command_line(folder: Path) -> bool:
    path, output = folder / "large.dat", folder / "large.npy"
    record(path, "1000x1000", "rggb", 32)
    words = ["reconstruct", path, "--size=1000x1000", "--cfa=rggb", "--frames=::16", "--backend=cpu", "-o", output]
    commands, calls = [], []
    for _ in range(2):
        commands.append(seconds(lambda: run(ROOT / "target/release/spikeglow", *words)))
        output.unlink()
        options = {"size": "1000x1000", "cfa": "rggb", "frames": "::16", "backend": "cpu"}
        calls.append(seconds(lambda: spikeglow.reconstruct(path, **options)))  # noqa: B023
    print(f"large recording: command line {min(commands):.2f} s, Python {min(calls):.2f} s")
    return min(calls) < 1.1 * min(commands)


def on_a_clip(_: Path) -> bool:
    """An open recording of a clip holds its packed bits, so a call on its native reader is the engine's own time."""
    clip = spikeglow.simulate(ROOT / "assets/coffee.png", size="400x250", cfa="none", length=41, backend="cpu").spikes
    with spikeglow.Recording(clip)._reader() as reader:
        pairs = [
            (
                seconds(lambda: reader.reconstruct(["--frames=20", "--backend=cpu"], None)),
                seconds(lambda: spikeglow.reconstruct(clip, frames=20, backend="cpu")),
                seconds(lambda: spikeglow._native.resolve("reconstruct", ["--frames=20", "--backend=cpu"])),
            )
            for _ in range(300)
        ]
    native, call, parsing = (1e3 * statistics.median(times) for times in zip(*pairs, strict=True))
    engine = native - parsing
    print(f"41x250x400 clip: engine {engine:.2f} ms, call {call:.2f} ms, so {call - engine:.2f} ms more")
    return call - engine < 1


def on_a_cluster(folder: Path) -> bool:
    """A cluster's start is paid once, however long the archive, so it is timed apart."""
    path = folder / "long.dat"
    record(path, "400x250", "none", 160)

    def write(name: str, client: object) -> float:
        options = {"size": "400x250", "frames": "::8", "backend": "cpu", "chunk": 320, "client": client}
        return seconds(lambda: spikeglow.dask.to_zarr(path, folder / name, **options))

    began = time.perf_counter()
    with mock.patch.dict(os.environ, RAYON_NUM_THREADS="1"), connected(None, 2) as client:
        client.run(spikeglow.dask.reconstruct, path, size="400x250", backend="cpu")
        start = time.perf_counter() - began
        cluster, alone = write("many.zarr", client), write("one.zarr", None)
    print(f"Zarr: one process of two threads {alone:.2f} s, two workers of one {cluster:.2f} s after {start:.1f} s")
    return cluster < 1.25 * alone


if __name__ == "__main__":
    os.environ["RAYON_NUM_THREADS"] = "2"
    with tempfile.TemporaryDirectory() as temporary:
        met = [race(Path(temporary)) for race in (beside_the_command_line, on_a_clip, on_a_cluster)]
    sys.exit(not all(met))
