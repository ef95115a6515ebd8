"""Scores `spikeglow track` beside OpenCV's Lucas-Kanade, on simulated 640x512 videos of four materials.

Exits 1 where a target is missed.
"""

import sys

import numpy as np
from inputs import scratch
from race import command
from thermal_baselines import read_csv, track
from thermal_inputs import Film

FRAMES = 150
MATERIALS = ["carpet", "wood", "wall", "plastic"]
TRACKERS = ["lk --reversal none", "lk --reversal net", "lk --reversal model", "centre"]
# A multiple of OpenCV's usable sightings, and a share of the sightings.
USABLE_TARGET, MOST_STRAYS = 1.4, 0.03


def quality(tracks: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Sightings for each dot within half a pixel of it, and the share of sightings that are over a pixel off."""
    places = np.full((FRAMES, int(truth[:, 0].max()) + 1, 2), np.inf)
    places[truth[:, 1].astype(int), truth[:, 0].astype(int)] = truth[:, 2:]
    usable, strays = np.zeros(places.shape[:2], bool), 0
    for name in np.unique(tracks[:, 0]):
        rows = tracks[tracks[:, 0] == name]
        frames = rows[:, 1].astype(int)
        dot = np.linalg.norm(places[frames[0]] - rows[0, 2:4], axis=1).argmin()
        misses = np.linalg.norm(places[frames, dot] - rows[:, 2:4], axis=1)
        usable[frames[misses <= 0.5], dot] = True
        strays += int((misses > 1).sum())
    return float(usable.sum() / usable.shape[1]), strays / len(tracks)


def main() -> int:
    scores: dict[tuple[int, str], list[tuple[float, float]]] = {}
    output = scratch("tracks.csv")
    for film in (Film("640x512", FRAMES, material) for material in MATERIALS):
        log, truth = film / "dots.csv", read_csv(film / "true-tracks.csv")
        for step in (1, 2, 3):
            scores.setdefault((step, "OpenCV"), []).append(quality(track(film.load(), read_csv(log), step), truth))
            for tracker in TRACKERS:
                options = ["--step", step, "--tracker", *tracker.split()]
                command("track", film / "frames.npy", "--dots", log, "-o", output, *options)
                scores.setdefault((step, tracker), []).append(quality(read_csv(output), truth))

    held = True
    print("step  tracker             usable a dot  over OpenCV's  strays")
    for (step, name), each in scores.items():
        (usable, strays), base = np.mean(each, axis=0), np.mean(scores[step, "OpenCV"], axis=0)[0]
        print(f"{step:4}  {name:19} {usable:12.1f} {usable / base:14.2f} {strays:7.1%}")
        held &= name != "centre" or bool(usable >= USABLE_TARGET * base and strays <= MOST_STRAYS)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
