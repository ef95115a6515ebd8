"""What a practised NumPy and OpenCV user would run instead of spikeglow."""

from collections.abc import Iterator

import cv2
import numpy as np

TENT = np.outer([1, 2, 1], [1, 2, 1]).astype(np.float32) / 4
CROSS = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]], np.float32) / 4
NEVER = 30000


def rggb_mask(height: int, width: int) -> np.ndarray:
    mask = np.zeros((height, width, 3), np.float32)
    mask[0::2, 0::2, 0] = mask[0::2, 1::2, 1] = mask[1::2, 0::2, 1] = mask[1::2, 1::2, 2] = 1
    return mask


def intervals(spikes: np.ndarray) -> np.ndarray:
    """Frames from the last spike before each frame to the first at or after it; huge where either is missing."""
    gaps = np.empty(spikes.shape, np.uint16)
    since = np.full(spikes.shape[1:], NEVER, np.uint16)
    for k, frame in enumerate(spikes):
        gaps[k] = since
        since *= 1 - frame
        since += 1
    until = np.full(spikes.shape[1:], NEVER, np.uint16)
    for k in reversed(range(len(spikes))):
        until += 1
        until *= 1 - spikes[k]
        gaps[k] += until
    return gaps


def tfi_video(spikes: np.ndarray) -> Iterator[np.ndarray]:
    """Every frame as 8-bit RGB."""
    table = (255 / np.maximum(np.arange(1 << 16), 1)).astype(np.uint8)
    for gap in intervals(spikes):
        mosaic: np.ndarray = table.take(np.asarray(gap, np.uint16))
        yield cv2.cvtColor(mosaic, cv2.COLOR_BayerRGGB2RGB)


def bilinear(mosaic: np.ndarray) -> np.ndarray:
    mask = rggb_mask(*mosaic.shape)
    return np.stack([cv2.filter2D(mosaic * mask[..., c], -1, k) for c, k in enumerate((TENT, CROSS, TENT))], -1)


def guided(spikes: np.ndarray, frame: int, colour: bool) -> np.ndarray:
    """Motion-guided reconstruction over 41 frames, with DIS optical flow."""
    light = 1 / intervals(spikes)[frame - 20 : frame + 21].astype(np.float32)
    height, width = light.shape[1:]
    mask = rggb_mask(height, width) if colour else np.ones((height, width, 1), np.float32)

    white = max(np.percentile(light[20, ::3, ::3], 99.5), 1e-3)

    def view(centre: int) -> np.ndarray:
        grey = cv2.filter2D(light[centre - 3 : centre + 4].mean(0), -1, TENT / 4)
        return np.asarray(np.clip(grey * (255 / white), 0, 255), np.uint8)

    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    before, after = (dis.calc(view(20), view(20 + side * 9), None) / 9 for side in (-1, 1))  # type: ignore[call-overload]
    grid = np.indices((height, width), np.float32)[::-1].transpose(1, 2, 0).copy()
    total, weight = np.zeros_like(mask), np.zeros_like(mask)
    for step in range(-20, 21):
        path = grid + abs(step) * (after if step > 0 else before)
        for image, into in ((light[20 + step][..., None] * mask, total), (mask, weight)):
            into += cv2.remap(image, path, None, cv2.INTER_LINEAR).reshape(mask.shape)
    fill = bilinear(light.mean(0)) if colour else 0
    return np.where(weight > 1e-3, total / np.maximum(weight, 1e-3), fill).squeeze()


def zncc(first: np.ndarray, second: np.ndarray) -> float:
    return float(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0])


def brightest(image: np.ndarray, near: np.ndarray, reach: int) -> np.ndarray | None:
    """The sub-pixel peak within `reach` of a point, unless that is too near the border."""
    x, y = np.rint(near).astype(int)
    if not (reach < x < image.shape[1] - reach - 1 and reach < y < image.shape[0] - reach - 1):
        return None
    window = image[y - reach : y + reach + 1, x - reach : x + reach + 1]
    y, x = np.add(np.unravel_index(window.argmax(), window.shape), (y - reach, x - reach))
    lines = image[y, x - 1 : x + 2], image[y - 1 : y + 2, x]
    shift = [0.5 * (a - c) / min(a - 2 * b + c, -1e-6) for a, b, c in lines]
    return np.asarray(np.clip(shift, -1, 1) + (x, y), np.float32)


def track(frames: np.ndarray, log: np.ndarray, step: int) -> np.ndarray:
    """Pyramidal Lucas-Kanade seeded from the projection log, cut at ZNCC 0.75: rows of (track, frame, x, y)."""
    low, high = float(frames[::10].min()), float(frames[::10].max())
    live: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    rows, previous = [], np.zeros(frames.shape[1:], np.uint8)
    for frame in range(0, len(frames), step):
        image = frames[frame].astype(np.float32) - low
        grey = cv2.convertScaleAbs(image, alpha=255 / (high - low))
        if live:
            points = np.array([point for point, _ in live.values()])
            moved, found, _ = cv2.calcOpticalFlowPyrLK(previous, grey, points, None, winSize=(15, 15), maxLevel=2)
            inside = found.ravel() & ((moved > 7) & (moved < np.subtract(image.shape[::-1], 8))).all(axis=1)
            live = {
                name: (point, patch)
                for (name, (_, patch)), point, keep in zip(live.items(), moved, inside, strict=True)
                if keep and zncc(patch, cv2.getRectSubPix(image, (15, 15), point.tolist())) > 0.75
            }
        smooth = cv2.GaussianBlur(image, (0, 0), 1.5)
        for dot in np.flatnonzero((log[:, 0] > frame - step) & (log[:, 0] <= frame)).tolist():
            point = brightest(smooth, log[dot, 1:], 3 + 4 * step)
            if point is not None and all(np.hypot(*(point - other)) > 2 for other, _ in live.values()):
                live[dot] = point, cv2.getRectSubPix(image, (15, 15), point.tolist())
        rows += [(name, frame, *point) for name, (point, _) in live.items()]
        previous = grey
    return np.array(rows)
