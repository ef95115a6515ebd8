"""Threads, signals, forks and pickles."""

import concurrent.futures
import multiprocessing
import pickle
import re
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest
import spikeglow
import torch
from conftest import BESIDE, save_dat, save_pgm
from numpy.testing import assert_array_equal
from spikeglow import Recording, reconstruct


class Images(torch.utils.data.Dataset):
    def __init__(self, recording):
        self.recording = recording

    def __len__(self):
        return 30

    def __getitem__(self, index):
        image = reconstruct(self.recording, frames=10 * index)[0]
        # These two use a pool beside the engine's.
        return image, spikeglow.metrics.ssim(image, image), spikeglow.simulate(image, length=2).spikes


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers(dat, images, start):
    data = Images(Recording(dat))
    first = data[0]
    loader = torch.utils.data.DataLoader(data, 5, num_workers=2, multiprocessing_context=start, timeout=200)
    found, similarity, spikes = map(torch.cat, zip(*loader, strict=True))
    assert_array_equal(found, images[::10])
    assert_array_equal(spikes[0], first[2])
    np.testing.assert_allclose(similarity, 1)


def exit_code_of_fork(child):
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(100)
    return process.exitcode


def test_a_fork_tracks_a_folder_after_its_parent_has(tmp_path):
    for index, counts in enumerate(spikeglow.simulate_thermal(size="96x64", frames=6).frames):
        save_pgm(tmp_path / f"{index}.pgm", np.uint8(np.interp(counts, (21_500, 23_500), (0, 255))))
    tracks = spikeglow.track(tmp_path)
    assert exit_code_of_fork(lambda: assert_array_equal(spikeglow.track(tmp_path), tracks)) == 0


def test_a_fork_refuses_what_it_cannot_inherit(clip):
    stream = spikeglow.Reconstructor(backend="gpu", method="tfi")
    stream.push(clip.spikes[:40], wait=True)

    def child():
        with pytest.raises(RuntimeError, match="spawn"):
            reconstruct(clip.spikes, backend="gpu")
        with pytest.raises(ValueError, match="fork"):
            stream.finish()

    assert exit_code_of_fork(child) == 0


def test_threads_share_a_recording(dat, images):
    recording = Recording(dat)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda frame: reconstruct(recording, frames=frame)[0], range(0, 300, 10))
    assert_array_equal(list(found), images[::10])


def test_recordings_pickle_as_their_place(dat, clip, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["raw_spike"] = clip.spikes
    for source in dat, h5py.File(tmp_path / "a.h5")["raw_spike"]:
        pickled = pickle.dumps(Recording(source))
        assert len(pickled) < 1000
        assert_array_equal(pickle.loads(pickled), clip.spikes)


def test_an_engine_is_opened_once():
    code = "import logging, numpy, spikeglow; logging.basicConfig(level='INFO')\n"
    code += "for _ in range(3): spikeglow.reconstruct(numpy.ones((9, 8, 8)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.count("running on") == 1


ENDLESS = [
    "spikeglow.reconstruct('long.dat', size='64x48', cfa='none', method='guided', window=255, frames='::200')",
    "spikeglow.simulate(numpy.ones((8, 8)), length=10**7)",
    "spikeglow.track(numpy.broadcast_to(numpy.eye(64, dtype='u2'), (10**9, 64, 64)))",
]


@pytest.mark.parametrize("call", ENDLESS)
def test_another_thread_runs_and_can_interrupt(call, tmp_path):
    with open(tmp_path / "long.dat", "wb") as sparse:
        sparse.truncate(384 * 10**7)
    code = "import numpy, os, signal, spikeglow, threading\n"
    code += "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += f"threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()\n{call}"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert done.returncode == -signal.SIGINT and done.stderr.endswith("KeyboardInterrupt\n"), done.stderr


def test_the_manuals_examples_run(clip, photo, tmp_path):
    save_dat(tmp_path / "car.dat", clip.spikes)
    save_pgm(tmp_path / "photo.pgm", photo)
    for name, level in ("capped", 0.0), ("wall", 0.5):
        save_dat(tmp_path / f"{name}.dat", spikeglow.simulate(np.full((48, 64), level), cfa="none").spikes)
    with h5py.File(tmp_path / "scene.h5", "w") as file:
        file["raw_spike"] = clip.spikes
    examples = re.findall(r"```python\n(.*?)```", (BESIDE / "python.md").read_text(), re.DOTALL)
    assert len(examples) >= 8
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=tmp_path, check=True, timeout=300)
