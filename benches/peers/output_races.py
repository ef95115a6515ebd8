"""Each form of output, written from colour `tfp`."""

import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import spike_baselines
import tool_baselines as peer
from inputs import HD, Spikes, made, scratch
from race import Peer, Race, Races

SMALL = Spikes(333, 217, 200, "rggb")
FIRST = 100
# As spikeglow writes them: JPEG with full colour, and TIFF uncompressed.
SAVING = {
    "png": [],
    "jpg": [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444],
    "tiff": [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE],
}


def reconstruct(spikes: Spikes, count: int, *words: object, method: str = "tfp") -> list[object]:
    frames = f"{FIRST}:{FIRST + count}"
    return ["reconstruct", spikes.path, "--cfa", spikes.cfa, "--method", method, "--frames", frames, *words]


def around(spikes: Spikes, count: int) -> np.ndarray:
    return spikes.load(FIRST - peer.WINDOW // 2, count + peer.WINDOW - 1)


def images(spikes: Spikes, count: int, bits: int = 8) -> Iterator[np.ndarray]:
    return peer.pictures(around(spikes, count), np.uint8 if bits == 8 else np.uint16)


def write_blocks(path: Path, count: int, block: bytes) -> None:
    with path.open("wb") as file:
        file.writelines([block] * count)


def rates() -> Race:
    count, output = 8, scratch("rates.npy")

    def save() -> None:
        table = np.minimum(np.arange(256) * 1024, 65535).astype(np.uint16)
        shape = count, HD.height, HD.width, 3
        with output.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
            for counted in peer.sliding_counts(around(HD, count)):
                colour = cv2.cvtColor(cv2.LUT(counted, table), cv2.COLOR_BayerRGGB2RGB)
                file.write(np.divide(colour, 1024 * peer.WINDOW, dtype=np.float32).data)

    floor = Peer("writing", partial(write_blocks, output, count * 12, os.urandom(HD.width * HD.height)))
    return Race(command=reconstruct(HD, count, "-o", output), peers=[Peer("NumPy", save)], floor=floor)


def one_picture(kind: str) -> Race:
    output = scratch(f"picture.{kind}")
    save = Peer("OpenCV", lambda: cv2.imwrite(str(output), next(images(HD, 1)), SAVING[kind]))
    return Race(command=reconstruct(HD, 1, "-o", output), peers=[save])


def folder(kind: str, count: int, bits: int = 8) -> Race:
    (output := scratch("pictures")).mkdir()

    def save() -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for frame, image in enumerate(images(HD, count, bits), FIRST):
                pool.submit(cv2.imwrite, str(output / f"{frame:06}.{kind}"), image, SAVING[kind])

    def encode(pictures: list[np.ndarray]) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda image: cv2.imencode(f".{kind}", image, SAVING[kind]), pictures))

    # With the peer's gain, both encode as much noise.
    command = reconstruct(HD, count, "--gain", 1, "--format", kind, "--bits", bits, "-o", output)
    race = Race(command=command, peers=[Peer("OpenCV", save)])
    if kind == "tiff":
        block = os.urandom(HD.width * HD.height)
        race.floor = Peer("writing", partial(write_blocks, output / "floor", 3 * count, block))
    elif kind == "jpg":
        race.floor = Peer("libjpeg-turbo", partial(encode, list(images(HD, count))))
    return race


def video(kind: str, spikes: Spikes, count: int) -> Race:
    raw = made(f"{spikes.size}-{count}.bgr", lambda path: np.array(list(images(spikes, count))).tofile(path))
    output = scratch(f"video.{kind}")
    return Race(
        command=reconstruct(spikes, count, "--gain", 1, "-o", output),
        peers=[
            Peer(
                "OpenCV, ffmpeg", lambda: peer.pipe_into(peer.encoder("-", spikes.size, output), images(spikes, count))
            )
        ],
        floor=Peer("ffmpeg", partial(subprocess.check_call, peer.encoder(raw, spikes.size, output))),
    )


def raw() -> Race:
    def write() -> None:
        with open(os.devnull, "wb") as file:
            file.writelines(image.data for image in images(HD, 100))

    return Race(command=reconstruct(HD, 100, "-o", "-"), peers=[Peer("OpenCV", write)])


def side_by_side() -> Race:
    count = 20
    (output := scratch("compared")).mkdir()

    def save() -> None:
        spikes = around(HD, count)
        intervals = spike_baselines.tfi_video(spikes)
        for _ in range(peer.WINDOW // 2):
            next(intervals)
        for frame, pair in enumerate(zip(peer.pictures(spikes), intervals, strict=False), FIRST):
            cv2.imwrite(str(output / f"{frame:06}.png"), cv2.hconcat(pair))

    return Race(command=reconstruct(HD, count, "-o", output, method="tfp,tfi"), peers=[Peer("OpenCV", save)])


RACES: Races = {
    "Write a .npy": rates,
    "Write one PNG": partial(one_picture, "png"),
    "Write one TIFF": partial(one_picture, "tiff"),
    "Write one JPEG": partial(one_picture, "jpg"),
    "Write a folder of PNG": partial(folder, "png", 24),
    "Write a folder of 16-bit PNG": partial(folder, "png", 12, 16),
    "Write a folder of TIFF": partial(folder, "tiff", 24),
    "Write a folder of JPEG": partial(folder, "jpg", 24),
    "Write an MP4": partial(video, "mp4", HD, 24),
    "Write an MKV": partial(video, "mkv", SMALL, 80),
    "Write a GIF": partial(video, "gif", SMALL, 20),
    "Write raw frames": raw,
    "Write two methods side by side": side_by_side,
}
