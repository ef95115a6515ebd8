"""Images are the command line's, from any kind of array."""

import re
import typing

import h5py
import numpy as np
import pytest
import spikeglow
import torch
from conftest import BESIDE, command, save_dat, save_pgm
from numpy.testing import assert_array_equal
from spikeglow import Reconstructor, Recording, _native, _options, metrics, reconstruct


@pytest.mark.parametrize("cfa", ["none", "bggr"])
@pytest.mark.parametrize("method", ["tfi", "tfp", "guided", "fusion", "ssl", "net"])
def test_images_are_the_command_lines(dat, clip, tmp_path, method, cfa):
    command("reconstruct", dat, "--method", method, "--cfa", cfa, "--frames", "90:120:9", "-o", tmp_path / "a.npy")
    for source in dat, clip.spikes:
        images = reconstruct(source, method=method, cfa=cfa, frames=slice(90, 120, 9))
        assert_array_equal(images, np.load(tmp_path / "a.npy"), strict=True)


def test_a_simulation_comes_back(clip, images):
    picture = metrics.normalised(images[clip.frames[0]], clip.light)
    assert metrics.psnr(picture, clip.truth[0]) > 30 and metrics.ssim(picture, clip.truth[0]) > 0.9
    np.testing.assert_allclose(reconstruct(clip.spikes, method="tfp", frames=50)[0], clip.spikes[30:71].mean(0), 1e-6)


@pytest.mark.parametrize(
    ("group", "keywords"),
    [
        ("open", _options.Open),
        ("reconstruct", _options.Recipe),
        ("simulate", _options.Simulate),
        ("simulate_thermal", _options.SimulateThermal),
        ("track", _options.Track),
    ],
)
def test_typed_keywords_are_the_options(group, keywords):
    typed = {name: re.findall(r"Literal\[(.*?)]", str(hint)) for name, hint in keywords.__annotations__.items()}
    options = {name: [str(some)[1:-1]] * bool(some and count) for name, _, count, some in _native.describe(group)}
    assert typed == options and typing.is_typeddict(keywords)


FORMS = {
    **{dtype: lambda a, dtype=dtype: a.astype(dtype) for dtype in "i1 u1 >i2 u4 i8 f2 >f4 f8 longdouble".split()},
    "255": lambda a: a * np.uint8(255),
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "spaced": lambda a: np.repeat(a, 2, axis=2)[..., ::2],
    "batch": lambda a: a[None],
    "tensor": torch.tensor,
    "graded": lambda a: torch.tensor(a, dtype=torch.float32, requires_grad=True),
    "bfloat16": lambda a: torch.tensor(a).bfloat16().permute(2, 1, 0).contiguous().permute(2, 1, 0),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_dtype_and_strides(clip, images, form):
    assert_array_equal(reconstruct(FORMS[form](clip.spikes), frames=range(0, 300, 50)), images[::50])


@pytest.mark.parametrize(("packed", "axis"), [("time", 0), ("width", 2)])
def test_packed_bits(clip, images, packed, axis):
    assert_array_equal(reconstruct(np.packbits(clip.spikes, axis, bitorder="little"), packed=packed), images)


def test_h5py_is_read_only_near_the_frames(clip, images, tmp_path):
    class Watched(h5py.Dataset):
        def __getitem__(self, key):
            block = super().__getitem__(key)
            read.append(len(block))
            return block

    read = []
    with h5py.File(tmp_path / "a.h5", "w") as file:
        spikes = file.create_dataset("raw_spike", (10**7, 48, 64), "u1", chunks=(50, 48, 64), compression="gzip")
        spikes[:300] = clip.spikes
        assert_array_equal(reconstruct(Watched(spikes.id), frames=20), images[20:21])
    assert 0 < sum(read) < 5000


def test_an_arrays_own_exception_passes_through(clip):
    class Failing:
        shape = clip.spikes.shape

        def __getitem__(self, key):
            return clip.spikes[key] if key == slice(0) else {}["gone"]

    with pytest.raises(KeyError, match="gone"):
        reconstruct(Failing())


def test_frames_count_from_the_end(clip, images):
    for frames, wanted in (-1, images[-1:]), (slice(-9, -2, 3), images[-9:-2:3]), ("7:9", images[7:9]):
        assert_array_equal(reconstruct(clip.spikes, frames=frames), wanted)


def test_the_shaders_agree(clip, images):
    np.testing.assert_allclose(reconstruct(clip.spikes, frames=150, backend="gpu"), images[150:151], atol=0.01)


def test_weights_are_used(clip):
    own = reconstruct(clip.spikes, method="net", frames=9, weights=BESIDE / "net.safetensors")
    assert_array_equal(own, reconstruct(clip.spikes, method="net", frames=9))
    with pytest.raises(ValueError, match="not in use"):
        reconstruct(clip.spikes, weights=BESIDE / "net.safetensors")


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"method": "best"}, ValueError, 'method="best".*tfi, tfp'),
        ({"metod": "tfi"}, TypeError, "'metod'"),
        ({"frames": 300}, ValueError, "past the end"),
        ({"frames": -301}, ValueError, "frames="),
        ({"frames": [1, 2]}, TypeError, "frames="),
        ({"window": -1}, ValueError, "window="),
        ({"size": (3, 4)}, ValueError, "leave out size="),
        ({"per_frame_flow": True}, ValueError, 'method="guided"'),
        ({"weights": "absent"}, FileNotFoundError, "absent"),
    ],
)
def test_bad_keywords(clip, options, kind, message):
    with pytest.raises(kind, match=message):
        reconstruct(clip.spikes, **options)


def test_bad_input(clip):
    colour = spikeglow.simulate(np.full((64, 64, 3), (0.9, 0.5, 0.1))).spikes
    for source, kind, message in [
        (colour, ValueError, 'cfa="rggb"'),
        (clip.spikes * 7, ValueError, "other than 0, 1 and 255"),
        (clip.spikes * 1j, TypeError, "complex"),
        (clip.spikes[:0], ValueError, "no whole frame"),
        (clip.spikes[:, :0], ValueError, "not a possible size"),
        (clip.spikes.reshape(3, 100, 48, 64), ValueError, "shape"),
        (clip.spikes.transpose(1, 2, 0), ValueError, "last axis"),
        (torch.zeros((9, 9, 9), device="meta"), TypeError, "cpu"),
        (3, ValueError, "shape"),
        ("absent.dat", FileNotFoundError, "absent.dat"),
        ("-", ValueError, "pipe"),
    ]:
        with pytest.raises(kind, match=message):
            reconstruct(source)


def test_a_recording_slices_like_an_array(dat, clip):
    recording = Recording(dat)
    assert (recording.shape, recording.cfa) == ((300, 48, 64), "none")
    at = np.s_
    for key in 7, -1, at[::-7], at[5:5], [3, 1], at[:99, 3, ::-2], at[..., 5], at[4, 5, 6], (), ..., at[2, ..., 1]:
        assert_array_equal(recording[key], clip.spikes[key], strict=True)
    for orient, upright in ("none", at[:, ::-1]), ("flip", at[:]), ("rotate-180", at[..., ::-1]):
        for key in at[2:9, 5:31, 3:62], at[7, -3:, 9], at[:3, 40:2:-3, 1::5], at[:2, 9:3]:
            assert_array_equal(Recording(dat, orient=orient)[key], clip.spikes[upright][key], strict=True)
    for key in at[0, 48], at[0, 0, 0, 0]:
        with pytest.raises(IndexError):
            recording[key]
    odd = clip.spikes[:, :7, :13]
    assert_array_equal(np.asarray(Recording(odd, orient="rotate-180", cfa="none")), odd[:, ::-1, ::-1])
    with pytest.raises(IndexError, match="300 frames"):
        recording[300]


def test_a_tagged_stream_is_read_in_any_order(tmp_path):
    row, side = np.divmod(np.arange(2000), 2)
    tags = np.where(row < 500, side << 14 | (500 - row) << 4, (2 + side) << 14 | (row - 499) << 4)
    blocks = np.zeros((70, 2000, 32), "<u2")
    blocks[..., 31], blocks[..., 0] = tags, np.arange(70)[:, None]
    blocks.reshape(-1, 32)[5:].tofile(tmp_path / "a.dat")
    recording, frames = Recording(tmp_path / "a.dat", cfa="none"), [68, 33, 32, 0, 64, 31]
    assert len(recording) == 69
    assert np.packbits(recording[frames, 999, :8], bitorder="little").tolist() == [frame + 1 for frame in frames]


def test_a_stream_gives_the_same_images(long, tmp_path):
    images, stored = reconstruct(long), save_dat(tmp_path / "a.dat", long).read_bytes()
    arrays, raw = Reconstructor(), Reconstructor(size=(64, 48))
    parts = [arrays.push(long[0]), arrays.push(long[1:750], wait=True)]
    with pytest.raises(ValueError, match="other than"):
        arrays.push(long * 3)
    parts += [arrays.push(long[750:]), arrays.finish()]
    assert len(parts[1]) > 0
    assert_array_equal(np.concatenate(parts), images)
    parts = [raw.push(stored[at : at + 9999]) for at in range(0, len(stored), 9999)]
    assert_array_equal(np.concatenate([*parts, raw.finish()]), images)
    with pytest.raises(ValueError, match="finished"):
        raw.push(stored)


def test_simulations_are_the_command_lines(photo, tmp_path):
    (tmp_path / "in").mkdir()
    pictures = [photo, np.roll(photo, 2, 1)]
    files = [save_pgm(tmp_path / f"in/{k}.pgm", picture) for k, picture in enumerate(pictures)]
    for path, scene, options in (files[0], photo, {}), (tmp_path / "in", np.array(pictures), {"spacing": 9}):
        command("simulate", "spikes", path, "--photons=99", *_options.words(options), "-o", tmp_path / "a.dat")
        for source in path, scene:
            assert_array_equal(spikeglow.simulate(source, photons=99, **options).spikes, Recording(tmp_path / "a.dat"))


def test_flow(photo, clip):
    between_pictures = spikeglow.flow(photo, np.roll(photo, (1, 2), (0, 1)))
    np.testing.assert_allclose(np.median(between_pictures, (0, 1)), (2, 1), atol=0.1)
    np.testing.assert_allclose(np.median(spikeglow.flow(clip.spikes, frames=(130, 150)), (0, 1)), (2, 1), atol=0.2)


def test_a_calibration_evens_out_the_sensor(tmp_path):
    sensor = {"cfa": "none", "length": 600, "gain_spread": 0.1, "dark_current": 0.01}
    dark, flat = (spikeglow.simulate(np.full((32, 40), level), **sensor).spikes for level in (0.0, 0.5))
    calibration = spikeglow.calibrate(dark=dark, flat=flat)
    assert calibration.gain.std() == pytest.approx(0.1, abs=0.01)
    files = save_dat(tmp_path / "dark.dat", dark), save_dat(tmp_path / "flat.dat", flat)
    spikeglow.calibrate(dark=files[0], flat=files[1], size="40x32").save(tmp_path / "a.npz")
    assert_array_equal(spikeglow.Calibration.load(tmp_path / "a.npz").gain, calibration.gain)
    for given in calibration, tmp_path / "a.npz":
        assert reconstruct(flat, method="tfp", window=401, frames=300, calibration=given).std() < 0.003


def test_metrics_are_scikit_images():
    at = np.arange(220).reshape(11, 20)
    truth = at * at % 97 / 128
    image = truth / 2 + at % 13 / 32
    assert (metrics.ssim(image, truth), metrics.psnr(image, truth)) == pytest.approx((0.679039844, 15.7905388))
    with pytest.raises(ValueError, match="one shape"):
        metrics.psnr(image, truth.T)
