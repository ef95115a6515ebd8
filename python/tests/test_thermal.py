import numpy as np
import pytest
import spikeglow
from conftest import BESIDE, command, save_pgm

SCENE = {"size": "160x128", "frames": 20, "speed": 1}


@pytest.fixture(scope="module")
def film():
    return spikeglow.simulate_thermal(**SCENE)


@pytest.mark.parametrize("options", [{}, {"tracker": "lk", "step": 2}, {"tracker": "lk", "reversal": "net"}])
def test_tracks_are_the_command_lines(film, tmp_path, options):
    command("simulate", "thermal", *(f"--{name}={value}" for name, value in SCENE.items()), "-o", tmp_path)
    frames, log, spelt = tmp_path / "frames.npy", tmp_path / "dots.csv", [f"--{k}={v}" for k, v in options.items()]
    np.testing.assert_array_equal(np.load(frames), film.frames)
    command("track", frames, "--dots", log, *spelt, "-o", tmp_path / "tracks.csv")
    wanted = np.loadtxt(tmp_path / "tracks.csv", delimiter=",", skiprows=1)
    for source in frames, np.asfortranarray(film.frames):
        np.testing.assert_allclose(spikeglow.track(source, dots=log, **options).tolist(), wanted, atol=6e-4)


def test_tracks_follow_the_true_dots(film):
    quality = spikeglow.metrics.track_quality(spikeglow.track(film.frames, dots=film.dots), film.tracks, len(film.dots))
    assert quality.usable > 0.7 * len(film.tracks) / len(film.dots) and quality.strays < 0.05


def test_mistakes_are_named(film):
    with pytest.raises(ValueError, match="dots="):
        spikeglow.track(film.frames, reversal="net")
    with pytest.raises(ValueError, match="dots="):
        spikeglow.track(film.frames, dots=film.dots.T)
    with pytest.raises(ValueError, match="not in use"):
        spikeglow.track(film.frames, weights=BESIDE / "reversal.safetensors")


def test_a_camera_is_found_from_its_pictures(tmp_path):
    y, x = np.mgrid[:240, :320]
    rays = np.stack([(x - 160) / 300, (y - 120) / 300, np.ones(x.shape)], -1)
    for view, angle in enumerate(np.arange(8) * 2.4):
        tilt = np.cross(np.eye(3), [np.cos(angle), np.sin(angle), 0])
        turn = np.eye(3) + np.sin(0.5) * tilt + (1 - np.cos(0.5)) * tilt @ tilt
        seen = rays @ np.linalg.inv(np.column_stack([turn[:, 0], turn[:, 1], turn @ (-2, -1.5, 0) + (0, 0, 8)])).T
        place = seen[..., :2] / seen[..., 2:]
        apart = np.linalg.norm(place - np.clip(place.round(), 0, (4, 3)), axis=-1)
        save_pgm(tmp_path / f"{view}.pgm", (50 + 150 * np.clip((apart - 0.25) * 30, 0, 1)).astype(np.uint8))
    camera = spikeglow.calibrate_camera(tmp_path, grid=(5, 4), pitch=0.1)
    np.testing.assert_allclose(camera.matrix, [[300, 0, 160], [0, 300, 120], [0, 0, 1]], atol=4)
