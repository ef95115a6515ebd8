"""The `spikeglow-zarr` command."""

import argparse
import contextlib
import logging
import os
import pathlib
import re
import sys
from collections.abc import Iterator
from typing import Any

from . import _native

EXAMPLES = """Examples:
  spikeglow-zarr car.dat -o car.zarr
  spikeglow-zarr archive/ --frames ::10 -o archive.zarr --scheduler tcp://head:8786"""
SUFFIXES = (".dat", ".npy", ".npz")
# One process keeps about so many cores busy while it writes.
CORES_A_WORKER = 8


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spikeglow-zarr",
        description="Reconstruct recordings into Zarr on a Dask cluster. A second run does only the missing chunks.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("input", type=pathlib.Path, help="A recording, or a folder of them")
    add("-o", "--output", required=True, metavar="NAME.zarr", help="An array, or a group with one for each recording")
    add("--each", action="store_true", help="Take numbered .dat files as recordings, not as parts of one")
    add("--chunk", type=count, metavar="IMAGES", help="Images in a task and its file [default: about 256 MB of them]")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", metavar="ADDRESS", help="A running Dask scheduler [default: a local cluster]")
    where.add_argument("--workers", type=count, help="Local workers [default: one for 8 cores, and 2 or more]")
    for title, group in (("As in spikeglow reconstruct", "reconstruct"), ("Input", "open")):
        add = parser.add_argument_group(title).add_argument
        for name, help, values, choices in _native.describe(group):
            shapes: dict[int, dict[str, Any]] = {0: {"action": "store_true"}, 1: {"choices": choices or None}}
            add("--" + name.replace("_", "-"), help=help, **shapes.get(values, {"nargs": values}))
    return parser


def recordings_in(folder: pathlib.Path, each: bool, others: set[pathlib.Path]) -> Iterator[pathlib.Path]:
    """Each recording in a folder and below it. One whose .dat files differ only in a number is itself a recording."""
    entries = sorted(
        path for path in folder.iterdir() if not path.name.startswith(".") and path.resolve() not in others
    )
    files = [path for path in entries if path.is_file() and path.suffix.lower() in SUFFIXES]
    parts = [path.stem.lower() for path in files if path.suffix.lower() == ".dat"]
    if not each and len(parts) > 1 and len({re.sub(r"\d+$", "#", stem) for stem in parts}) == 1:
        yield folder
        return
    yield from files
    for path in entries:
        if path.is_dir() and not (path / "zarr.json").exists():
            yield from recordings_in(path, each, others)


def sources_of(input: pathlib.Path, each: bool, others: set[pathlib.Path]) -> Any:
    found = list(recordings_in(input, each, others)) if input.is_dir() else [input]
    if found == [input]:
        if input.is_dir():
            say(f"taking the files in {str(input)!r} as one stream; see --each")
        return input
    if not found:
        raise ValueError(f"{str(input)!r} holds no .dat, .npy or .npz files; give a recording, or a folder of them")
    named: dict[str, pathlib.Path] = {}
    for path in found:
        name = (path if path.is_dir() else path.with_suffix("")).relative_to(input).as_posix()
        if named.setdefault(name, path) != path:
            raise ValueError(f"{str(named[name])!r} and {str(path)!r} would both become {name!r}; rename one")
    return named


@contextlib.contextmanager
def connected(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """A client of the scheduler, or of a cluster that listens on loopback only, as it runs whatever it is sent."""
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    if scheduler:
        with Client(scheduler) as client:
            yield client
        return
    workers = workers or min(CPU_COUNT, max(2, CPU_COUNT // CORES_A_WORKER))
    cluster = LocalCluster(
        n_workers=workers,
        # The engine has threads of its own.
        threads_per_worker=1,
        env={"RAYON_NUM_THREADS": os.environ.get("RAYON_NUM_THREADS", str(max(1, CPU_COUNT // workers)))},
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        # A worker holds one batch of images, and has nothing to spill.
        memory_limit=0,
        # A terminal sends Ctrl-C to the workers too, and each would print a traceback.
        preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster) as client:
        yield client


def say(message: str, end: str = "\n") -> None:
    print(message, end=end, file=sys.stderr, flush=True)


def run(options: dict[str, Any]) -> None:
    from .dask import plan_store, write_store

    own = ("input", "output", "each", "chunk", "scheduler", "workers")
    input, output, each, chunk, scheduler, workers = map(options.pop, own)
    others = {pathlib.Path(path).resolve() for path in (output, options["calibration"]) if path}
    work = plan_store(sources_of(input, each, others), output, chunk, options)
    written = 0
    if any(part.missing for part in work):
        with connected(scheduler, workers) as client:
            show = (lambda done, total: say(f"{done}/{total} chunks", end="\r")) if sys.stderr.isatty() else None
            written = write_store(work, client, show)
    chunks = sum(part.job.chunks for part in work)
    say(f"wrote {written} of {chunks} chunks to {output!r}; the other {chunks - written} were there")


def main() -> None:
    try:
        run(vars(parser().parse_args()))
    except KeyboardInterrupt:
        say("interrupted; run it again to do the rest")
        sys.exit(130)
    except Exception as error:
        # The library's messages name keywords.
        sys.exit("error: " + re.sub(r'(?<!\S)(\w+)=(?:"(\w+)")?', as_option, str(error) or repr(error)))


def as_option(keyword: re.Match[str]) -> str:
    return f"--{keyword[1].replace('_', '-')} {keyword[2] or ''}".rstrip()
