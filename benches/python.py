"""Times the Python package beside the command line, and Dask beside one process. Exits 1 where a target is missed.

Run it in an environment that has a release build of spikeglow[dask], after `cargo build --release`.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import spikeglow

ROOT = Path(__file__).resolve().parents[1]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def run(*words: object, threads: int = 2) -> None:
    environment = {**os.environ, "RAYON_NUM_THREADS": str(threads)}
    subprocess.run(list(map(str, words)), env=environment, check=True, stderr=subprocess.DEVNULL)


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
    """Both are whole processes, so the cluster's start and end count."""
    path, store = folder / "long.dat", folder / "long.zarr"
    record(path, "400x250", "none", 1200)
    options = {"size": "400x250", "frames": "::8", "backend": "cpu"}
    code = f"import spikeglow.dask; spikeglow.dask.to_zarr({str(path)!r}, {str(store)!r}, **{options})"
    alone = seconds(lambda: run(sys.executable, "-c", code))
    shutil.rmtree(store)
    words = [path, "-o", store, "--workers=2", *(f"--{name}={value}" for name, value in options.items())]
    cluster = seconds(lambda: run(Path(sys.executable).with_name("spikeglow-zarr"), *words, threads=1))
    print(f"Zarr: one process of two threads {alone:.1f} s, two workers of one thread {cluster:.1f} s")
    return cluster < 1.25 * alone


if __name__ == "__main__":
    os.environ["RAYON_NUM_THREADS"] = "2"
    with tempfile.TemporaryDirectory() as temporary:
        met = [race(Path(temporary)) for race in (beside_the_command_line, on_a_clip, on_a_cluster)]
    sys.exit(not all(met))
