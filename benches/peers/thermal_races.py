"""Tracking, reading thermal video, and calibrating its rig."""

import subprocess
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import spikeglow
import thermal_baselines as baselines
import tifffile
from inputs import made, read_through, scratch
from race import Peer, Race, Races, command
from thermal_inputs import GRID, PITCH, Film, write_galvo_grid, write_views

SHORT, USUAL, LONG = Film("640x512", 100), Film("640x512", 300), Film("640x512", 10_000, dots_a_frame=2)
# The peer does no more of a video than this.
PEER_FRAMES = 500
# A thermal camera's. A job with no peer must keep up with it.
FRAMES_A_SECOND = 30


def opencv_tracks(film: Film, is_logged: bool = True, step: int = 1) -> np.ndarray:
    log = baselines.read_csv(film / "dots.csv") if is_logged else None
    return baselines.track(film.load()[:PEER_FRAMES], log, step)


def tracking(film: Film, is_logged: bool = True, **options: Any) -> Race:  # noqa: ANN401
    frames, dots, output = film / "frames.npy", film / "dots.csv" if is_logged else None, scratch("tracks.csv")
    words = [frames, *(f"--{name}={value}" for name, value in {"dots": dots, **options}.items() if value)]
    run, save = partial(opencv_tracks, film, is_logged, options.get("step", 1)), partial(baselines.save_tracks, output)
    # The page cache is then as full for the first interface as for the last.
    read_through(frames)
    return Race(
        command=["track", *words, "-o", output],
        rust=["track", *words],
        python=lambda backend: spikeglow.track(frames, dots=dots, **{**options, "backend": backend}),
        peers=[Peer("OpenCV", run, save, share=min(PEER_FRAMES / film.length, 1))],
        is_long=film.length > 40,
    )


def tracking_with_net() -> Race:
    """The paper's network was never published, so there is no peer."""
    race = tracking(SHORT, tracker="lk", reversal="net")
    return replace(race, peers=[], most_seconds=SHORT.length / FRAMES_A_SECOND)


def track_words(film: Film, output: Path) -> list[object]:
    return ["track", film / "frames.npy", "--dots", film / "dots.csv", "-o", output.with_name("tracks.csv")]


def tracking_with(film: Film, option: str, output: Path, write: Callable[[Path, np.ndarray], object]) -> Race:
    def run() -> None:
        baselines.save_tracks(output.with_name("peer.csv"), tracks := opencv_tracks(film))
        write(output.with_stem("peer"), tracks)

    return Race(command=[*track_words(film, output), option, output], peers=[Peer("OpenCV", run)], is_long=True)


def tracking_to_video() -> Race:
    folder = made(f"{SHORT.name}-drawn", lambda path: command(*track_words(SHORT, path), "--video", f"{path}/"))
    output, ours = scratch("tracks.mp4"), list(baselines.read_folder(folder))

    def write(path: Path, tracks: np.ndarray) -> None:
        baselines.encode(path, SHORT.size, baselines.drawn(SHORT.load(), tracks))

    floor = Peer("the encoder", partial(baselines.encode, output, SHORT.size, ours))
    return replace(tracking_with(SHORT, "--video", output, write), floor=floor)


def tracking_to_colmap() -> Race:
    """The peer writes only the pictures, and no database."""

    def write(folder: Path, tracks: np.ndarray) -> None:
        folder.mkdir(exist_ok=True)
        for frame, (picture, _) in enumerate(baselines.pictures(USUAL.load(), tracks)):
            cv2.imwrite(str(folder / f"{frame:06}.png"), picture)

    return tracking_with(USUAL, "--colmap", scratch("project"), write)


def reading(path: Path, name: str, read: Callable[[Path], Iterable[np.ndarray]]) -> Race:
    """`info` decodes every frame, for the range of counts and the frozen frames."""
    return Race(command=["info", path], peers=[Peer(name, lambda: baselines.survey(read(path)))], uses_backend=False)


def reading_folder(extension: str, *settings: int) -> Race:
    return reading(USUAL.as_folder(extension, *settings), "OpenCV", baselines.read_folder)


def reading_archive(is_compressed: bool) -> Race:
    return reading(USUAL.as_archive(is_compressed), "NumPy", lambda path: np.load(path)["frames"])


def reading_video() -> Race:
    path = SHORT.as_ffv1()
    decode = partial(subprocess.check_call, ["ffmpeg", "-v", "error", "-nostdin", "-i", path, "-f", "null", "-"])
    return replace(reading(path, "OpenCV", baselines.read_video), floor=Peer("the decoder", decode))


def calibrating_camera() -> Race:
    views, grid = made("views", write_views), "{}x{}".format(*GRID)
    return Race(
        command=["calibrate", "camera", views, "--grid", grid, "--pitch", PITCH, "-o", scratch("camera.yaml")],
        python=lambda _: spikeglow.calibrate_camera(views, grid=grid, pitch=PITCH),
        peers=[Peer("OpenCV", partial(baselines.calibrate_camera, views, GRID, PITCH))],
        uses_backend=False,
    )


def calibrating_galvo() -> Race:
    picture = made("galvo.png", write_galvo_grid)
    words = ["calibrate", "galvo", picture, "--dots", picture.with_name("grid.csv"), "-o", scratch("galvo.json")]
    return Race(command=words, most_seconds=0.5, uses_backend=False)


def patterning() -> Race:
    galvo = made("galvo.png", write_galvo_grid).with_name("galvo.json")
    words = ["pattern", "dots", "--galvo", galvo, "--dots-per-frame", 4, "--frames", 18_000, "-o", scratch("dots.csv")]
    return Race(command=words, most_seconds=0.5, uses_backend=False)


def simulating() -> Race:
    return Race(
        command=["simulate", "thermal", *USUAL.options, "-o", scratch("film")],
        python=lambda _: spikeglow.simulate_thermal(material="wood", dots_per_frame=4, frames=USUAL.length, seed=8),
        most_seconds=USUAL.length / FRAMES_A_SECOND,
        uses_backend=False,
    )


TIFF = ("tiff", cv2.IMWRITE_TIFF_COMPRESSION)
RACES: Races = {
    "`track`, 300 frames of 640x512": lambda: tracking(USUAL),
    "`track`, 10,000 frames": lambda: tracking(LONG),
    "`track`, 40 frames of 333x217": lambda: tracking(Film("333x217", 40, "wall", 2)),
    "`track`, 100 frames of 1920x1080": lambda: tracking(Film("1920x1080", 100, "carpet", 12)),
    "`track` on plastic": lambda: tracking(Film("640x512", 300, "plastic")),
    "`track --step 3`": lambda: tracking(USUAL, step=3),
    "`track` without a log": lambda: tracking(USUAL, is_logged=False),
    "`track`, `lk` with no reversal": lambda: tracking(USUAL, tracker="lk", reversal="none"),
    "`track`, `lk` with `model`": lambda: tracking(USUAL, tracker="lk", reversal="model"),
    "`track`, `lk` with `net`, 100 frames": tracking_with_net,
    "`track --video`, 100 frames": tracking_to_video,
    "`track --colmap`": tracking_to_colmap,
    "Reading `.npy`": lambda: reading(USUAL / "frames.npy", "NumPy", partial(np.load, mmap_mode="r")),
    "Reading `.npz`": lambda: reading_archive(is_compressed=False),
    "Reading compressed `.npz`": lambda: reading_archive(is_compressed=True),
    "Reading PNG": lambda: reading_folder("png"),
    "Reading PGM": lambda: reading_folder("pgm"),
    "Reading plain TIFF": lambda: reading_folder(*TIFF, cv2.IMWRITE_TIFF_COMPRESSION_NONE),
    "Reading LZW TIFF": lambda: reading_folder(*TIFF, cv2.IMWRITE_TIFF_COMPRESSION_LZW),
    "Reading Deflate TIFF": lambda: reading_folder(*TIFF, cv2.IMWRITE_TIFF_COMPRESSION_ADOBE_DEFLATE),
    "Reading multi-page TIFF": lambda: reading(USUAL.as_tiff(), "tifffile", tifffile.imread),
    "Reading FFV1, 100 frames": reading_video,
    "`calibrate camera`, 24 views": calibrating_camera,
    "`calibrate galvo`": calibrating_galvo,
    "`pattern dots`, 72,000": patterning,
    "`simulate thermal`, 300 frames": simulating,
}
