"""Scores `spikeglow track` beside OpenCV's Lucas-Kanade, on simulated 640x512 videos of four materials.

Exits 1 where a target is missed.
"""

import sys

import numpy as np
from inputs import scratch
from race import command
from spikeglow.metrics import TrackQuality, track_quality
from thermal_baselines import read_csv, track
from thermal_inputs import Film

FRAMES = 150
MATERIALS = ["carpet", "wood", "wall", "plastic"]
TRACKERS = ["lk --reversal none", "lk --reversal net", "lk --reversal model", "centre"]
# A multiple of OpenCV's usable sightings, and a share of the sightings.
USABLE_TARGET, MOST_STRAYS = 1.4, 0.03


def quality(tracks: np.ndarray, truth: np.ndarray) -> TrackQuality:
    fields = [(name, float) for name in ("track", "frame", "x", "y")]
    found, true = (np.rec.fromarrays(list(rows.T[:4]), fields) for rows in (tracks, truth))
    return track_quality(found, true, int(truth[:, 0].max()) + 1)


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
