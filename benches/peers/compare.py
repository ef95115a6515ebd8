"""Times and scores spikeglow beside the NumPy and OpenCV baselines, on one simulated 1000x1000 colour recording.

spikeglow is timed as a whole process, reading and writing included; a baseline on its computing alone.
Exits 1 where a speed target is missed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import baselines
import cv2
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SIDE, FRAMES, LIGHT = 1000, 129, 0.8
MIDDLE = FRAMES // 2
# Each method's baseline, the images that are timed, and the target as a multiple of the baseline's speed.
RACES = {
    "tfi": ("tfi", 8 * FRAMES, 4),
    "guided": ("guided", 32, 10),
    "fusion": ("guided", 8 * FRAMES, 100),
    "ssl": ("guided", 8, 2),
    "net": ("guided", 256, 10),
}


def spikeglow(backend: str, *words: object) -> None:
    command = [str(ROOT / "target/release/spikeglow"), *map(str, words), "--backend", backend]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def milliseconds(job: Callable[[], object], images: int) -> float:
    start = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - start) / images


def psnr(rates: np.ndarray, truth: np.ndarray) -> float:
    return float(-10 * np.log10(np.mean((np.clip(rates / LIGHT, 0, 1) - truth) ** 2)))


def compare(run: Callable[..., None], folder: Path) -> bool:
    clip, long, image = folder / "clip.dat", folder / "long.dat", folder / "image.npy"
    size = ["--size", f"{SIDE}x{SIDE}"]
    run("simulate", "spikes", ROOT / "assets/coffee.png", *size, "--length", FRAMES, "--light", LIGHT, "-o", clip)
    stored = np.fromfile(clip, np.uint8).reshape(FRAMES, -1)
    np.concatenate([stored, stored[::-1]] * 4).tofile(long)
    spikes = np.unpackbits(stored, bitorder="little").reshape(FRAMES, SIDE, SIDE)[:, ::-1].copy()
    truth = np.asarray(cv2.imread(str(folder / f"clip.truth/{MIDDLE:06}.png"), cv2.IMREAD_UNCHANGED))[..., ::-1] / 65535
    peers = {
        "tfi": (lambda: sum(1 for _ in baselines.tfi_video(spikes)), FRAMES),
        "guided": (lambda: baselines.guided(spikes[:41], 20, True), 1),
    }
    peer_scores = {
        "tfi": psnr(baselines.bilinear(1 / baselines.intervals(spikes)[MIDDLE].astype(np.float32)), truth),
        "guided": psnr(baselines.guided(spikes, MIDDLE, True), truth),
    }

    print("method   ms an image  PSNR | baseline ms an image  PSNR | speed-up  target")
    held = True
    for method, (peer, count, target) in RACES.items():
        options = [*size, "--cfa", "rggb", "--method", method]
        job = partial(run, "reconstruct", long, *options, "--frames", f"0:{count}", "-o", "-")
        rounds = [(milliseconds(job, count), milliseconds(*peers[peer])) for _ in range(3)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        run("reconstruct", clip, *options, "--frames", MIDDLE, "-o", image)
        print(
            f"{method:8} {ours:11.2f} {psnr(np.load(image)[0], truth):5.1f} | "
            f"{peer:8} {theirs:11.2f} {peer_scores[peer]:5.1f} | {theirs / ours:8.1f} {target:7}"
        )
        held &= theirs >= target * ours
    return held


def main(compare: Callable[[Callable[..., None], Path], bool], description: str) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--backend", default="cpu", choices=["auto", "cpu", "gpu"])
    run = partial(spikeglow, parser.parse_args().backend)
    with tempfile.TemporaryDirectory() as folder:
        return 0 if compare(run, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main(compare, __doc__))
