"""What a practised NumPy and OpenCV user would run instead of spikeglow's thermal commands."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from tool_baselines import encoder, pipe_into

PATCH, LEAST_ZNCC = 15, 0.75


def read_csv(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


def read_folder(folder: Path) -> Iterator[np.ndarray]:
    return (np.asarray(cv2.imread(str(file), cv2.IMREAD_UNCHANGED)) for file in sorted(folder.iterdir()))


def read_video(path: Path) -> Iterator[np.ndarray]:
    """Keeps all 16 bits."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_CONVERT_RGB, 0])
    while (read := video.read())[0]:
        yield read[1]


def survey(frames: Iterable[np.ndarray]) -> tuple[int, int, int]:
    """The lowest count, the highest, and the frames that repeat the one before."""
    low, high, frozen, last = 1 << 16, 0, 0, np.empty((1, 0))
    for frame in frames:
        low, high = min(low, frame.min()), max(high, frame.max())
        frozen += np.array_equal(frame[0], last[0]) and np.array_equal(frame, last)
        last = frame
    return low, high, frozen


def windows(image: np.ndarray, points: np.ndarray, side: int) -> np.ndarray:
    """The square about each point as a row, all sampled in one call."""
    steps = np.arange(side, dtype=np.float32) - side // 2
    xs, ys = points[:, :1] + np.tile(steps, side), points[:, 1:] + np.repeat(steps, side)
    return cv2.remap(image, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) if len(points) else xs


def patches_at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each has a mean of 0 and a length of 1, so that a dot product is a ZNCC."""
    patches = windows(image, points, PATCH)
    patches -= patches.mean(axis=1, keepdims=True)
    return np.asarray(patches / (np.linalg.norm(patches, axis=1, keepdims=True) + 1e-9))


def refined(smooth: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """The vertex of a parabola through each peak, along each axis."""
    around = windows(smooth, peaks, 3)
    before, middle, after = around[:, [3, 1]], around[:, 4:5], around[:, [5, 7]]
    return np.asarray(peaks + np.clip(0.5 * (before - after) / np.minimum(before - 2 * middle + after, -1e-6), -1, 1))


def brightest_near(smooth: np.ndarray, aims: np.ndarray, reach: int) -> np.ndarray:
    centres, side = np.rint(aims).astype(np.float32), 2 * reach + 1
    down, across = np.divmod(windows(smooth, centres, side).argmax(axis=1), side)
    return np.asarray(centres + np.c_[across, down] - reach, np.float32)


def all_peaks(smooth: np.ndarray) -> np.ndarray:
    band = cv2.subtract(smooth, cv2.blur(smooth, (PATCH, PATCH)))
    least = 10 * np.median(np.abs(band[::8, ::8]))
    is_peak = (band >= cv2.dilate(band, np.ones((5, 5), np.uint8))) & (band > least)
    return np.column_stack(np.divmod(np.flatnonzero(is_peak), band.shape[1])[::-1]).astype(np.float32)


def track(frames: np.ndarray, log: np.ndarray | None, step: int = 1) -> np.ndarray:
    """Pyramidal Lucas-Kanade, seeded from the log or from every peak: rows of (track, frame, x, y)."""
    some = frames[:: -(-len(frames) // 10)]
    low, high, last_place = float(some.min()), float(some.max()), np.subtract(frames.shape[:0:-1], 1)
    names, points, firsts = np.empty(0, int), np.empty((0, 2), np.float32), np.empty((0, PATCH**2), np.float32)
    rows, count, previous = [], 0, np.empty(0)

    def is_inside(places: np.ndarray) -> np.ndarray:
        return np.asarray(((places > PATCH // 2) & (places < last_place - PATCH // 2)).all(axis=1))

    for frame in range(0, len(frames), step):
        image = frames[frame].astype(np.float32)
        grey = cv2.convertScaleAbs(image, alpha=255 / (high - low), beta=-255 * low / (high - low))
        if len(points):
            moved, found, _ = cv2.calcOpticalFlowPyrLK(previous, grey, points, None, winSize=(15, 15), maxLevel=2)
            zncc = np.einsum("ij,ij->i", firsts, patches_at(image, moved))
            keep = (found.ravel() > 0) & is_inside(moved) & (zncc > LEAST_ZNCC)
            names, points, firsts = names[keep], moved[keep], firsts[keep]
        smooth = cv2.GaussianBlur(image, (9, 9), 1.5)
        if log is None:
            peaks = all_peaks(smooth)
        else:
            start, end = np.searchsorted(log[:, 0], [frame - step, frame], "right")
            peaks = brightest_near(smooth, log[start:end, 1:], 3 + 4 * step)
        new = refined(smooth, peaks[is_inside(peaks)])
        new = new[(np.abs(new.view(np.complex64) - points.view(np.complex64).T) > 2).all(axis=1)]
        names, count = np.concatenate([names, count + np.arange(len(new))]), count + len(new)
        points, firsts = np.concatenate([points, new]), np.concatenate([firsts, patches_at(image, new)])
        rows.append(np.column_stack([names, np.full(len(names), frame), points]))
        previous = grey
    return np.concatenate(rows)


def save_tracks(path: Path, tracks: np.ndarray) -> None:
    np.savetxt(path, tracks, "%d,%d,%.3f,%.3f", header="track,frame,x,y", comments="")


def pictures(frames: np.ndarray, tracks: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each frame in 8 bits, and its rows of the tracks."""
    sightings = np.split(tracks, np.searchsorted(tracks[:, 1], np.arange(1, len(frames))))
    for frame, rows in zip(frames, sightings, strict=True):
        yield cv2.normalize(frame, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), rows


def drawn(frames: np.ndarray, tracks: np.ndarray) -> Iterator[np.ndarray]:
    for grey, rows in pictures(frames, tracks):
        picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
        for x, y in np.rint(rows[:, 2:]).astype(int).tolist():
            cv2.circle(picture, (x, y), 6, (71, 99, 255))
        yield picture


def encode(path: Path, size: str, pictures: Iterable[np.ndarray]) -> None:
    pipe_into(encoder("-", size, path), pictures)


def calibrate_camera(folder: Path, grid: tuple[int, int], pitch: float) -> np.ndarray:
    board = np.float32(pitch) * np.array([(x, y, 0) for y in range(grid[1]) for x in range(grid[0])], np.float32)
    views = [cv2.normalize(view, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U) for view in read_folder(folder)]
    grids = [centres for found, centres in (cv2.findCirclesGrid(view, grid) for view in views) if found]
    return np.asarray(cv2.calibrateCamera([board] * len(grids), grids, views[0].shape[::-1], None, None)[1])
