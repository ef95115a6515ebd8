"""What a practised NumPy and OpenCV user would run in place of spikeglow's readers and side commands."""

import subprocess
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

WINDOW = 41
# The tagged stream's frame: 2,000 blocks, each of half a row and a tag.
BLOCKS, BLOCK_BYTES = 2000, 64
# Upright frames from one index up to another.
Read = Callable[[int, int], np.ndarray]


def unpacked(stored: np.ndarray, width: int, height: int, row_bits: int | None = None) -> np.ndarray:
    """Frames of a plain .dat, upright."""
    bits = np.unpackbits(stored, axis=1, count=(row_bits or width) * height, bitorder="little")
    return bits.reshape(len(stored), height, -1)[:, ::-1, :width]


def mapped(path: Path, frame_bytes: int) -> np.ndarray:
    return np.memmap(path, np.uint8, "r").reshape(-1, frame_bytes)


def tagged(path: Path) -> Read:
    """It checks one tag in each earlier frame, as lost blocks would move all the later ones."""
    frames = np.memmap(path, np.uint8, "r").reshape(-1, BLOCKS, BLOCK_BYTES)

    def read(first: int, end: int) -> np.ndarray:
        if (frames[:end, 0].view("<u2")[:, -1] >> 4 != 500).any():
            raise ValueError("blocks were lost")
        return np.unpackbits(frames[first:end], axis=2, count=500, bitorder="little").reshape(-1, 1000, 1000)

    return read


def window_rates(read: Read, centres: Iterable[int]) -> np.ndarray:
    """tfp at frames whose windows don't overlap."""
    windows = (read(centre - WINDOW // 2, centre + WINDOW // 2 + 1) for centre in centres)
    counts = [window.sum(0, window.dtype) for window in windows]
    return np.divide(counts, WINDOW, dtype=np.float32)


def sliding_counts(spikes: np.ndarray) -> Iterator[np.ndarray]:
    """The spikes in each whole window."""
    count = spikes[: WINDOW - 1].sum(0, np.uint8)
    for leaving, entering in zip(spikes, spikes[WINDOW - 1 :], strict=False):
        count += entering
        yield count
        count -= leaving


def pictures(spikes: np.ndarray, dtype: type[np.unsignedinteger] = np.uint8) -> Iterator[np.ndarray]:
    """tfp of an RGGB mosaic in each whole window, as BGR with a gamma."""
    table = (np.iinfo(dtype).max * np.minimum(np.arange(256) / WINDOW, 1) ** (1 / 2.2)).astype(dtype)
    for count in sliding_counts(spikes):
        yield cv2.cvtColor(cv2.LUT(count, table), cv2.COLOR_BayerRGGB2BGR)


def encoder(source: object, size: str, output: Path) -> list[str]:
    """ffmpeg on raw BGR frames, at the quality that spikeglow asks for."""
    palette = "-vf split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"
    h264 = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p -crf 17 -preset veryfast"
    reading = f"ffmpeg -v error -y -f rawvideo -pix_fmt bgr24 -video_size {size} -framerate 30 -i"
    return [*reading.split(), str(source), *(palette if output.suffix == ".gif" else h264).split(), str(output)]


def pipe_into(program: list[str], frames: Iterable[np.ndarray]) -> None:
    with subprocess.Popen(program, stdin=subprocess.PIPE) as process:
        assert process.stdin
        process.stdin.writelines(frame.data for frame in frames)
    if process.returncode:
        raise RuntimeError(f"{program[0]} failed")


def scores(image: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    return psnr(image, truth), ssim(image, truth)


def psnr(image: np.ndarray, truth: np.ndarray) -> float:
    return float(peak_signal_noise_ratio(truth, image, data_range=1))


def ssim(image: np.ndarray, truth: np.ndarray) -> float:
    axis = 2 if image.ndim == 3 else None
    return float(structural_similarity(image, truth, data_range=1, channel_axis=axis))


def floats(picture: np.ndarray | None) -> np.ndarray:
    assert picture is not None
    return np.asarray(np.divide(picture, np.iinfo(picture.dtype).max, dtype=np.float32))


def panned(photo: Path, length: int, pan: tuple[float, float]) -> Iterator[np.ndarray]:
    picture, flags = floats(cv2.imread(str(photo))), cv2.INTER_CUBIC
    for frame in range(length):
        shift = np.column_stack([np.eye(2), np.multiply(pan, frame)])
        yield cv2.warpAffine(picture, shift, picture.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)


def flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """DIS between BGR pictures, at full size, which it takes to come near spikeglow's accuracy."""
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setFinestScale(0)
    dis.setPatchStride(4)
    dis.setGradientDescentIterations(8)
    one, other = (cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in (first, second))
    return np.asarray(dis.calc(one, other, None))  # type: ignore[call-overload]


def interpolated(video: Path, spacing: int) -> Iterator[np.ndarray]:
    """A video's frames, and those between them along its flow."""
    capture = cv2.VideoCapture(str(video))
    frames = [frame for _, frame in (capture.read() for _ in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT))))]
    grid = np.indices(frames[0].shape[:2], np.float32)[::-1].transpose(1, 2, 0).copy()
    for first, second in pairwise(frames):
        ends = (floats(first), flow(first, second)), (floats(second), flow(second, first))
        yield ends[0][0]
        for time in np.arange(1, spacing) / spacing:
            early, late = (
                cv2.remap(picture, cv2.scaleAdd(motion, -elapsed, grid), np.empty(0), cv2.INTER_CUBIC)
                for (picture, motion), elapsed in zip(ends, (time, 1 - time), strict=True)
            )
            yield cv2.addWeighted(early, 1 - time, late, time, 0)
    yield floats(frames[-1])


def recorded(views: Iterable[np.ndarray], photons: float | None = None) -> list[np.ndarray]:
    """The spikes of an RGGB sensor before BGR views."""
    random, spikes, charge = np.random.default_rng(0), [], None
    for view in views:
        light = view[..., 1].copy()
        light[::2, ::2], light[1::2, 1::2] = view[::2, ::2, 2], view[1::2, 1::2, 0]
        light *= 0.8
        if photons:
            np.divide(random.poisson(light.clip(0) * photons), photons, out=light)
        charge = random.random(light.shape, np.float32) if charge is None else charge
        charge += light
        spikes.append(charge >= 1)
        charge -= spikes[-1]
    return spikes


def save_plain(path: Path, spikes: Iterable[np.ndarray]) -> None:
    with path.open("wb") as file:
        file.writelines(np.packbits(frame[::-1], bitorder="little").data for frame in spikes)


def calibration(dark: np.ndarray, flat: np.ndarray, width: int, height: int) -> dict[str, np.ndarray]:
    """A grey sensor's gains and dark rates, from the counts in two recordings' stored frames."""

    def rate(stored: np.ndarray) -> np.ndarray:
        total = np.zeros((height, width), np.float32)
        for first in range(0, len(stored), 64):
            total += unpacked(stored[first : first + 64], width, height).sum(0, np.uint8)
        return total / len(stored)

    unlit = rate(dark)
    response = rate(flat) - unlit
    return {"gain": response / np.median(response), "dark": unlit}
