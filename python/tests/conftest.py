import pathlib
import subprocess

import numpy as np
import pytest
import spikeglow

# scripts/test-python puts the manual and the shipped weights here.
BESIDE = pathlib.Path(__file__).parent.parent


def command(*words, program="spikeglow", code=0):
    done = subprocess.run([program, *map(str, words)], capture_output=True, text=True, timeout=300)
    assert done.returncode == code, done.stderr
    return done.stderr


def save_dat(path, spikes):
    np.packbits(spikes[:, ::-1], bitorder="little").tofile(path)
    return path


def save_pgm(path, picture):
    path.write_bytes(b"P5 %d %d 255\n" % picture.shape[::-1] + picture.tobytes())
    return path


@pytest.fixture(scope="session")
def photo():
    y, x = np.mgrid[:48, :64]
    waves = np.random.default_rng(0).uniform(-0.5, 0.5, (6, 2))
    return (128 + 18 * sum(np.sin(a * x + b * y) for a, b in waves)).astype(np.uint8)


@pytest.fixture(scope="session")
def clip(photo):
    return spikeglow.simulate(photo, cfa="none", length=300, pan=(0.1, 0.05))


@pytest.fixture(scope="session")
def images(clip):
    return spikeglow.reconstruct(clip.spikes)


@pytest.fixture(scope="session")
def long(photo):
    """Several times as long as a method's margins."""
    return spikeglow.simulate(photo, cfa="none", length=1500, pan=(0.1, 0.05)).spikes


@pytest.fixture
def dat(clip, tmp_path):
    return save_dat(tmp_path / "car.dat", clip.spikes)
