"""Spike files in and out, and the commands beside `reconstruct`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import input_races
import numpy as np
import output_races
import spikeglow
import tool_baselines as peer
import zoo
from inputs import HD, ODD, PHOTO, made, scratch
from race import Peer, Race, Races, command
from spikeglow import metrics

PAN = 0.3, 0.1


def view(time: float, size: tuple[int, int] = (HD.width, HD.height)) -> np.ndarray:
    """The photo in BGR, stretched to a size, and turning."""
    photo = cv2.resize(np.asarray(cv2.imread(str(PHOTO))), size, interpolation=cv2.INTER_CUBIC)
    turn = cv2.getRotationMatrix2D((size[0] / 3, size[1] / 2), 0.3 * time, 1 + time / 400)
    return cv2.warpAffine(photo, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def photo(time: int) -> Path:
    return made(f"view-{time}.png", lambda path: cv2.imwrite(str(path), view(time)))


def metric(ours: Callable[[np.ndarray, np.ndarray], float], theirs: Callable[[np.ndarray, np.ndarray], float]) -> Race:
    image, truth = peer.floats(view(0)), peer.floats(view(1))
    return Race(
        python=lambda _: ours(image, truth),
        peers=[Peer("scikit-image", partial(theirs, image, truth))],
        uses_backend=False,
    )


def evaluate() -> Race:
    def simulate(path: Path) -> None:
        path.mkdir()
        for seed in range(24):
            clip = ["--size", ODD.size, "--cfa", "none", "--length", peer.WINDOW, "--seed", seed]
            command("simulate", "spikes", PHOTO, *clip, "-o", path / f"{seed}.dat")

    def score(clip: Path) -> tuple[float, float]:
        spikes = peer.unpacked(peer.mapped(clip, ODD.frame_bytes), ODD.width, ODD.height)
        image = np.divide(spikes.sum(0, np.uint8), 0.8 * peer.WINDOW, dtype=np.float32).clip(0, 1)
        truth = cv2.imread(str(clip.with_suffix(".truth") / "000020.png"), cv2.IMREAD_UNCHANGED)
        return peer.scores(image, peer.floats(truth))

    clips = made("data-set", simulate)
    return Race(
        command=["eval", clips, "--method", "tfp"],
        peers=[Peer("scikit-image", lambda: [score(clip) for clip in clips.glob("*.dat")])],
    )


def simulate_photo(length: int, photons: int | None = None) -> Race:
    output = scratch("clip.dat")
    options = ["--length", length, "--pan", "{},{}".format(*PAN)]
    views = partial(peer.panned, photo(0), length // 4, PAN)
    return Race(
        command=["simulate", "spikes", photo(0), *options, *(["--photons", photons] if photons else []), "-o", output],
        python=lambda backend: spikeglow.simulate(photo(0), length=length, pan=PAN, photons=photons, backend=backend),
        peers=[Peer("OpenCV", lambda: peer.recorded(views(), photons), partial(peer.save_plain, output), share=1 / 4)],
    )


def simulate_video() -> Race:
    def film(path: Path) -> None:
        peer.pipe_into(peer.encoder("-", "640x360", path), (view(time, (640, 360)) for time in range(5)))

    video, output = made("turning.mp4", film), scratch("clip.dat")
    return Race(
        command=["simulate", "spikes", video, "-o", output],
        python=lambda backend: spikeglow.simulate(video, backend=backend),
        peers=[Peer("OpenCV", lambda: peer.recorded(peer.interpolated(video, 32)), partial(peer.save_plain, output))],
    )


def simulate_frames() -> Race:
    wide = peer.floats(view(0, (ODD.width + 400, ODD.height))[..., 1])
    frames = np.array([wide[:, left : left + ODD.width] for left in range(400)])
    simulate = zoo.names_in("utils/spike_utils.py")["video2spike_simulation"]
    return Race(
        python=lambda backend: spikeglow.simulate(frames, cfa="none", light=0.5, backend=backend),
        peers=[Peer("spikezoo", partial(simulate, frames))],
    )


def calibrate() -> Race:
    def record(shade: int, path: Path) -> None:
        cv2.imwrite(str(even := path.with_suffix(".png")), np.full((ODD.height, ODD.width), shade, np.uint8))
        faults = ["--gain-spread", 0.05, "--dark-current", 0.005]
        command("simulate", "spikes", even, "--cfa", "none", "--length", 4000, *faults, "-o", path)

    def measure() -> dict[str, np.ndarray]:
        unlit, lit = (peer.mapped(path, ODD.frame_bytes) for path in (dark, flat))
        return peer.calibration(unlit, lit, ODD.width, ODD.height)

    dark, flat = made("dark.dat", partial(record, 0)), made("flat.dat", partial(record, 128))
    output = scratch("camera.npz")
    return Race(
        command=["calibrate", "spikes", "--dark", dark, "--flat", flat, "-o", output],
        python=lambda _: spikeglow.calibrate(dark=dark, flat=flat),
        peers=[Peer("NumPy", measure, lambda arrays: np.savez(output, **arrays))],
        uses_backend=False,
    )


def flow() -> Race:
    first, second, output = photo(0), photo(1), scratch("motion.flo")

    def estimate() -> np.ndarray:
        return peer.flow(*(np.asarray(cv2.imread(str(path))) for path in (first, second)))

    return Race(
        command=["flow", first, second, "-o", output],
        python=lambda backend: spikeglow.flow(first, second, backend=backend),
        peers=[Peer("OpenCV", estimate, partial(cv2.writeOpticalFlow, str(output)))],
        is_long=True,
    )


RACES: Races = {
    **input_races.RACES,
    **output_races.RACES,
    "PSNR": partial(metric, metrics.psnr, peer.psnr),
    "SSIM": partial(metric, metrics.ssim, peer.ssim),
    "`eval`": evaluate,
    "Simulate from a photo": partial(simulate_photo, 64),
    "Simulate with shot noise": partial(simulate_photo, 16, 200),
    "Simulate from a video": simulate_video,
    "Simulate from an array of frames": simulate_frames,
    "`calibrate spikes`": calibrate,
    "`flow`": flow,
}
