"""What a practised NumPy and OpenCV user would run instead of `spikeglow reconstruct`."""

from collections.abc import Iterator

import cv2
import numpy as np

TENT = np.outer([1, 2, 1], [1, 2, 1]).astype(np.float32) / 4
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


def developed(mosaic: np.ndarray, colour: bool) -> np.ndarray:
    return bilinear(mosaic) if colour else mosaic


def tfi_video(spikes: np.ndarray) -> Iterator[np.ndarray]:
    """Every frame as 8-bit RGB."""
    table = (255 / np.maximum(np.arange(1 << 16), 1)).astype(np.uint8)
    for gap in intervals(spikes):
        mosaic: np.ndarray = table.take(np.asarray(gap, np.uint16))
        yield cv2.cvtColor(mosaic, cv2.COLOR_BayerRGGB2RGB)


def tfi_rates(spikes: np.ndarray) -> np.ndarray:
    """Every grey frame."""
    return np.asarray(np.float32(1) / intervals(spikes))


def tfi(stored: np.ndarray, frame: int, height: int, width: int) -> np.ndarray:
    """One mosaic, from a file's frames. A pixel that is silent in the nearest 16 is searched alone, up to 256 away."""
    gap = np.ones(height * width, np.uint16)
    for side in (stored[frame:][:256], stored[:frame][::-1][:256]):
        silent, count = np.full(side.shape[1], 255, np.uint8), np.zeros(len(gap), np.uint8)
        for fired in side[:16]:
            silent &= ~fired
            count += np.unpackbits(silent, count=len(gap), bitorder="little")
        gap += count
        dark = np.flatnonzero(count == 16)
        for first in range(16, len(side), 16):
            is_silent = np.logical_and.accumulate(
                side[first : first + 16, dark >> 3] >> (dark & 7).astype(np.uint8) & 1 == 0
            )
            gap[dark] += is_silent.sum(0, dtype=np.uint16)
            dark = dark[is_silent[-1]]
    return np.asarray(np.float32(1) / gap).reshape(height, width)[::-1]


def tfp_rates(spikes: np.ndarray) -> np.ndarray:
    """Every grey frame, from a running sum over 41."""
    rates, count = np.empty(spikes.shape, np.float32), spikes[:20].sum(0, dtype=np.uint8)
    for k, rate in enumerate(rates):
        if k + 20 < len(spikes):
            count += spikes[k + 20]
        if k > 20:
            count -= spikes[k - 21]
        np.multiply(count, np.float32(1 / (min(k + 21, len(spikes)) - max(k - 20, 0))), out=rate)
    return rates


def tfp(spikes: np.ndarray, frame: int, colour: bool) -> np.ndarray:
    return developed(spikes[frame - 20 : frame + 21].sum(0, dtype=np.uint8) * np.float32(1 / 41), colour)


def bilinear(mosaic: np.ndarray) -> np.ndarray:
    """OpenCV demosaics only integers."""
    colours = cv2.cvtColor((mosaic * np.float32(65535)).astype(np.uint16), cv2.COLOR_BayerRGGB2RGB)
    return np.asarray(colours * np.float32(1 / 65535))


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
