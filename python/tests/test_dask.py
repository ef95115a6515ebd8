"""Real worker processes, on loopback."""

import os
import pathlib
import signal

import numpy as np
import psutil
import pytest
import spikeglow.dask
import zarr
from conftest import command, save_dat
from numpy.testing import assert_array_equal
from spikeglow._zarr_command import connected
from spikeglow.dask import to_zarr


@pytest.fixture(scope="module")
def client():
    with connected(None, 2) as client:
        yield client


def files_of(store):
    return {path.relative_to(store): path.read_bytes() for path in store.rglob("*") if path.is_file()}


def test_the_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    sockets = [socket for process in processes for socket in process.net_connections() if socket.status == "LISTEN"]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


@pytest.mark.parametrize("scheduler", ["threads", "distributed"])
def test_chunks_read_their_own_margins(client, long, clip, tmp_path, scheduler):
    lazy = spikeglow.dask.reconstruct(save_dat(tmp_path / "a.dat", long), chunk=187)
    assert lazy.chunks == ((187,) * 8 + (4,), (48,), (64,))
    assert_array_equal(lazy.compute(scheduler=scheduler), spikeglow.reconstruct(long), strict=True)
    options = {"cfa": "rggb", "frames": slice(5, None, 40), "method": "guided"}
    lazy = spikeglow.dask.reconstruct(clip.spikes, chunk=3, **options)
    assert_array_equal(lazy.compute(scheduler=scheduler), spikeglow.reconstruct(clip.spikes, **options))


def test_a_worker_killed_while_writing_changes_no_byte(client, long, tmp_path):
    def die_in_the_third_write(mark):
        replace, writes = pathlib.Path.replace, []

        def dying(draft, target):
            writes.append(target)
            if len(writes) == 3 and not mark.exists():
                os.truncate(draft, 1000)
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return replace(draft, target)

        pathlib.Path.replace = dying

    dat, images = save_dat(tmp_path / "a.dat", long), spikeglow.reconstruct(long)
    client.run(die_in_the_third_write, tmp_path / "died")
    assert to_zarr(dat, tmp_path / "many", chunk=50, client=client) == to_zarr(dat, tmp_path / "one", chunk=50) == 30
    assert (tmp_path / "died").exists()
    assert files_of(tmp_path / "many") == files_of(tmp_path / "one")
    assert_array_equal(zarr.open_array(tmp_path / "many")[:], images)


def test_a_second_run_does_only_what_is_missing(dat, tmp_path):
    store = tmp_path / "a.zarr"
    assert to_zarr(dat, store, chunk=64) == 5
    whole, kept = files_of(store), (store / "c/0/0/0").stat().st_mtime_ns
    (store / "c/1/0/0").unlink()
    os.truncate(store / "c/4/0/0", 5000)
    assert to_zarr(dat.rename(tmp_path / "moved.dat"), store, window=41) == 2
    assert (files_of(store), (store / "c/0/0/0").stat().st_mtime_ns) == (whole, kept)


def test_shards_are_what_zarr_would_write(clip, tmp_path):
    options = {"cfa": "rggb", "method": "tfi", "frames": "::9"}
    assert to_zarr(clip.spikes, tmp_path / "ours", chunk=10, **options) == 4
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/zarr.json").write_bytes((tmp_path / "ours/zarr.json").read_bytes())
    zarr.open_array(tmp_path / "theirs", mode="r+")[:] = spikeglow.reconstruct(clip.spikes, **options)
    assert files_of(tmp_path / "ours") == files_of(tmp_path / "theirs")


def test_another_store_is_refused(dat, clip, tmp_path):
    store, changed = tmp_path / "a.zarr", clip.spikes.copy()
    changed[123, 4, 5] ^= True
    to_zarr(dat, store)
    before = files_of(tmp_path)
    for source, place, options, message in [
        (dat, store, {"method": "tfi"}, "with method fusion, not tfi"),
        (dat, store, {"frames": "::2"}, "with frames"),
        (dat, store, {"orient": "none"}, "with orient"),
        (changed[:, ::-1], store, {"orient": "flip"}, "other input"),
        ({"car": dat}, store, {}, "one recording"),
        ({"day": dat, "day/car": dat}, tmp_path / "new", {}, "'day' can't name"),
        (dat, tmp_path, {}, "not a store"),
        (dat, tmp_path / "new", {"window": 0}, "window"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_zarr(source, place, **options)
    assert files_of(tmp_path) == before


def test_an_edit_anywhere_in_a_long_input_is_found(tmp_path):
    path, frame_bytes = tmp_path / "long.dat", 64 * 48 // 8
    options = {"size": "64x48", "cfa": "none", "method": "tfp", "frames": 5000}
    with open(path, "wb") as sparse:
        sparse.truncate(400_000 * frame_bytes)
    assert [to_zarr(path, tmp_path / "a.zarr", **options) for _ in range(2)] == [1, 0]
    with open(path, "r+b") as file:
        file.seek(5000 * frame_bytes)
        file.write(b"\x01")
    with pytest.raises(ValueError, match="other input"):
        to_zarr(path, tmp_path / "a.zarr", **options)


def test_the_command_takes_a_folder_of_recordings(client, clip, images, tmp_path):
    (tmp_path / "in/day/parts").mkdir(parents=True)
    np.save(tmp_path / "in/toy.npy", clip.spikes)
    for part in range(3):
        save_dat(tmp_path / f"in/day/parts/{part}.dat", clip.spikes[100 * part :][:100])

    def run(*words, code=0):
        return command(
            tmp_path / "in", "-o", tmp_path / "out", "--chunk=100", *words, program="spikeglow-zarr", code=code
        )

    assert "wrote 6 of 6" in run()
    (tmp_path / "out/toy/c/1/0/0").unlink()
    assert "wrote 1 of 6" in run("--scheduler", client.scheduler.address)
    for name in "toy", "day/parts":
        assert_array_equal(zarr.open_group(tmp_path / "out")[name][:], images)
    assert run("--per-frame-flow", code=1).endswith(
        "error: the flow options are for guided alone; add --method guided\n"
    )
