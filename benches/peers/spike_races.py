"""Each method, on single frames, sparse frames and whole recordings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import spike_baselines as baselines
import spikeglow
import torch
import zoo
from inputs import CLIP, HD, ODD, TEN_GB, Spikes, scratch
from race import Peer, Race

METHODS = ["tfp", "tfi", "guided", "fusion", "ssl", "net"]
LEARNED = METHODS[4:]
# Makes the image of the middle one of 41 frames.
Method = Callable[[np.ndarray, int, bool], np.ndarray]


def zoo_method(file: str, name: str, multiple: int = 1, **options: object) -> Method:
    """A model of spikezoo's, on the CPU. Its weights are random, which costs the same."""
    model = zoo.names_in(f"archs/{file}")[name](**options).eval()
    model.device = "cpu"

    def reconstruct(spikes: np.ndarray, _: int, colour: bool) -> np.ndarray:
        height, width = spikes.shape[1:]
        padded = np.pad(spikes, [(0, 0), (0, -height % multiple), (0, -width % multiple)])
        with torch.inference_mode():
            image = model(torch.from_numpy(padded).float()[None])
        return baselines.developed(image[0, 0, :height, :width].numpy(), colour)

    return reconstruct


def peer_methods(method: str) -> dict[str, Method]:
    match method:
        case "tfp":
            return {"NumPy": baselines.tfp, "spikezoo": zoo_method("tfp/nets.py", "TFPModel")}
        case "tfi":
            return {"spikezoo": zoo_method("tfi/nets.py", "TFIModel")}
        case "guided" | "fusion":
            return {"OpenCV `guided`": baselines.guided}
        case _:
            return {"spikezoo STIR": zoo_method("stir/models/networks_STIR.py", "STIR", 16, spike_dim=41)}


def save(rates: np.ndarray) -> None:
    np.save(scratch("peer.npy"), rates)


def image_by_image(method: str, spikes: Spikes, frames: range) -> list[Peer]:
    """A peer reads only the frames around an image. It makes one image, or a network a strip of one."""
    frame, colour = frames[len(frames) // 2], spikes.cfa != "none"
    rows = min(spikes.height, 256) if method in LEARNED else spikes.height

    def run(reconstruct: Method) -> np.ndarray:
        return reconstruct(spikes.load(frame - 20, 41)[:, :rows], 20, colour)

    def tfi() -> np.ndarray:
        return baselines.developed(baselines.tfi(spikes.stored(), frame, spikes.height, spikes.width), colour)

    jobs: dict[str, Callable[[], object]] = {name: partial(run, peer) for name, peer in peer_methods(method).items()}
    if method == "tfi":
        jobs["NumPy"] = tfi
    return [Peer(name, job, save, rows / spikes.height / len(frames)) for name, job in jobs.items()]


def writing(images: int, spikes: Spikes) -> Peer:
    image = np.ones(spikes.width * spikes.height * (1 if spikes.cfa == "none" else 3), np.float32)

    def write() -> None:
        with scratch("floor.npy").open("wb") as file:
            file.writelines([image.data] * images)

    return Peer("the disk", write)


def rates(method: str, spikes: Spikes, frames: range, peers: list[Peer] | None = None, is_long: bool = False) -> Race:
    """Float rates. The peers are told the size, so we are too. Short jobs are timed once warm, as the peers are."""
    span = f"{frames.start}:{frames.stop}:{frames.step}"
    options: dict[str, Any] = {"method": method, "frames": span, "size": spikes.size, "cfa": spikes.cfa}
    words = ["reconstruct", *(f"--{name}={value}" for name, value in options.items()), spikes.path]
    return Race(
        command=[*words, "-o", scratch("rates.npy")],
        rust=[*words, *[spikes.path] * (2 if method in ("tfp", "tfi") or spikes == CLIP else 0)],
        python=lambda backend: spikeglow.reconstruct(spikes.path, backend=backend, **options),
        peers=peers or image_by_image(method, spikes, frames),
        floor=writing(len(frames), spikes),
        is_long=is_long,
    )


def every_frame(method: str, peer: Callable[[np.ndarray], np.ndarray]) -> Race:
    return rates(method, ODD, range(ODD.length), [Peer("NumPy", lambda: peer(ODD.load()), save)])


def video(method: str, spikes: Spikes, images: int, target: float) -> Race:
    """8-bit colour into a pipe, with the size and the gain left for us to find."""
    if method == "tfi":
        peer = Peer(
            "NumPy, OpenCV", lambda: sum(1 for _ in baselines.tfi_video(spikes.load(0, 128))), share=128 / images
        )
    else:
        peer = Peer("OpenCV `guided`", lambda: baselines.guided(spikes.load(0, 41), 20, True), share=1 / images)
    words = ["reconstruct", spikes.path, "--cfa", spikes.cfa, "--method", method, "--frames", f":{images}", "-o", "-"]
    return Race(command=words, peers=[peer], target=target, is_long=True)


def deep_picture() -> Race:
    frame = 61_234
    peer = Peer(
        "OpenCV `guided`",
        lambda: baselines.guided(TEN_GB.load(frame - 20, 41), 20, True),
        lambda image: cv2.imwrite(str(scratch("peer.png")), cv2.convertScaleAbs(image, alpha=255)),
    )
    words = ["reconstruct", TEN_GB.path, "--cfa", TEN_GB.cfa, "--frames", frame, "-o", scratch("frame.png")]
    return Race(command=words, peers=[peer], most_seconds=0.3)


RACES: dict[str, Callable[[], Race]] = {
    **{f"`{m}`, one image of 41 frames at 250x250": partial(rates, m, CLIP, range(20, 21)) for m in METHODS},
    "`tfp`, 1,000 images at 333x217": partial(every_frame, "tfp", baselines.tfp_rates),
    "`tfi`, 1,000 images at 333x217": partial(every_frame, "tfi", baselines.tfi_rates),
    **{
        f"`{m}`, 40 images at 333x217": partial(rates, m, ODD, range(500, 540), is_long=m in LEARNED)
        for m in METHODS[2:]
    },
    **{
        f"`{m}`, one colour image at 1920x1080": partial(rates, m, HD, range(201, 202), is_long=m in LEARNED)
        for m in METHODS
    },
    **{
        f"`{m}`, every 4,000th of 10 GB": partial(rates, m, TEN_GB, range(100, 80_000, 4000), is_long=True)
        for m in METHODS[:4]
    },
    "`fusion`, one PNG from deep in 10 GB": deep_picture,
    "`tfi`, 2,048 images of video at 1000x1000": partial(video, "tfi", TEN_GB, 2048, 4),
    "`guided`, 32 images of video at 1000x1000": partial(video, "guided", TEN_GB, 32, 10),
    "`fusion`, 1,024 images of video at 1000x1000": partial(video, "fusion", TEN_GB, 1024, 100),
    "`net`, 256 images of video at 1000x1000": partial(video, "net", TEN_GB, 256, 10),
    "`fusion`, 400 images of video at 1920x1080": partial(video, "fusion", HD, 400, 100),
}
