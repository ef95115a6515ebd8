"""Times and scores `spikeglow track` beside OpenCV's Lucas-Kanade, on simulated 640x512 videos of four materials.

spikeglow is timed as a whole process, reading and writing included; OpenCV on its computing alone.
Exits 1 where a target is missed.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import baselines
import numpy as np
from compare import main, milliseconds

FRAMES, DOTS_A_FRAME = 150, 4
MATERIALS = ["carpet", "wood", "wall", "plastic"]
# Multiples of OpenCV's usable sightings and of its speed, and a share of the sightings.
USABLE_TARGET, SPEED_TARGET, MOST_STRAYS = 1.4, 2, 0.03


def read_csv(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


def quality(tracks: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Sightings for each dot within half a pixel of it, and the share of sightings that are over a pixel off."""
    places = np.full((FRAMES, int(truth[:, 0].max()) + 1, 2), np.inf)
    places[truth[:, 1].astype(int), truth[:, 0].astype(int)] = truth[:, 2:]
    usable, strays = np.zeros(places.shape[:2], bool), 0
    for track in np.unique(tracks[:, 0]):
        rows = tracks[tracks[:, 0] == track]
        frames = rows[:, 1].astype(int)
        dot = np.linalg.norm(places[frames[0]] - rows[0, 2:4], axis=1).argmin()
        misses = np.linalg.norm(places[frames, dot] - rows[:, 2:4], axis=1)
        usable[frames[misses <= 0.5], dot] = True
        strays += int((misses > 1).sum())
    return float(usable.sum() / usable.shape[1]), strays / len(tracks)


def compare(run: Callable[..., None], folder: Path) -> bool:
    video, dots, output = folder / "frames.npy", folder / "dots.csv", folder / "tracks.csv"
    track = partial(run, "track", video, "--dots", dots, "-o", output)
    scores: dict[tuple[int, str], list[tuple[float, float]]] = {}
    times = []
    for material in MATERIALS:
        scene = ["--material", material, "--frames", FRAMES, "--dots-per-frame", DOTS_A_FRAME]
        run("simulate", "thermal", *scene, "-o", folder)
        opencv = partial(baselines.track, np.load(video), read_csv(dots))
        truth = read_csv(folder / "true-tracks.csv")
        for step in (1, 2, 3):
            scores.setdefault((step, "OpenCV"), []).append(quality(opencv(step), truth))
            for options in ("lk --reversal none", "lk --reversal net", "lk", "centre"):
                track("--step", step, "--tracker", *options.split())
                scores.setdefault((step, options), []).append(quality(read_csv(output), truth))
        rounds = [(milliseconds(track, FRAMES), milliseconds(partial(opencv, 1), FRAMES)) for _ in range(3)]
        times.append(list(map(statistics.median, zip(*rounds, strict=True))))

    ours, theirs = np.mean(times, axis=0)
    held = bool(theirs >= SPEED_TARGET * ours)
    print("step  tracker             usable a dot  over OpenCV's  strays")
    for (step, name), each in sorted(scores.items()):
        (usable, strays), base = np.mean(each, axis=0), np.mean(scores[step, "OpenCV"], axis=0)[0]
        print(f"{step:4}  {name:19} {usable:12.1f} {usable / base:14.2f} {strays:7.1%}")
        held &= name != "centre" or bool(usable >= USABLE_TARGET * base and strays <= MOST_STRAYS)
    print(f"centre takes {ours:.2f} ms a frame and OpenCV {theirs:.2f}: {theirs / ours:.1f} times its speed")
    return held


if __name__ == "__main__":
    sys.exit(main(compare, __doc__))
