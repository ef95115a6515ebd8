"""One job, timed through each of spikeglow's interfaces and beside what a user would otherwise run."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS, DATA = ROOT / "target/release", ROOT / "target/bench-data"
OUTPUT = DATA / "output"
# A job is repeated until it has run this long, or this often.
ENOUGH_SECONDS, MOST_ROUNDS = 0.6, 9
# A job that takes less than this runs at least twice, as the first round fills the page cache.
TOO_LONG_TO_REPEAT = 4.0
# How much slower than its floor a job may be, and still count as bound by it.
FLOOR_MARGIN = 1.3


@dataclass
class Peer:
    """Another way to do a job. It is timed from its input file on, with its imports done."""

    name: str
    run: Callable[[], Any]
    # Writes what `run` gave, as only the command has to.
    save: Callable[[Any], object] | None = None
    # A peer that would take minutes does this share of the job.
    share: float = 1.0


@dataclass
class Race:
    """A job. Each interface that offers it is timed."""

    command: Sequence[object] = ()
    # A file that is piped into the command.
    stdin: Path | None = None
    # One of examples/ and its arguments, less the back end.
    rust: Sequence[object] = ()
    # Takes the back end's name.
    python: Callable[[Any], object] | None = None
    peers: Sequence[Peer] = ()
    # The disk or the encoder alone, on the same bytes. A job that it bounds need not beat its peer.
    floor: Peer | None = None
    # As a multiple of the fastest peer's speed.
    target: float = 2.0
    most_seconds: float = float("inf")
    # False where `--backend` changes nothing.
    uses_backend: bool = True
    # True where a software adapter would take minutes.
    is_long: bool = False


# Inputs are made only for the races that run.
Races = Mapping[str, Callable[[], Race]]


@dataclass
class Times:
    """A race's seconds, each from its fastest round."""

    ours: dict[str, float] = field(default_factory=dict)
    peer: str = ""
    peer_seconds: float = 0.0
    speed_ups: dict[str, float] = field(default_factory=dict)
    floor_seconds: float | None = None


def command(*words: object, backend: str = "cpu", stdin: Path | None = None) -> None:
    words = (PROGRAMS / "spikeglow", *words, "--backend", backend)
    if stdin:
        words = ("sh", "-c", 'cat "$0" | "$@"', stdin, *words)
    done = subprocess.run(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def example(name: object, *words: object, backend: str) -> float:
    """The seconds that an example reports, which leave out its start and its engine's."""
    words = (PROGRAMS / "examples" / str(name), *words, "--backend", backend)
    return float(subprocess.check_output(list(map(str, words)), text=True).split()[-2])


def elapsed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def fastest(measure: Callable[[], float]) -> float:
    start, rounds = time.perf_counter(), list[float]()
    while len(rounds) < MOST_ROUNDS:
        # Replacing a file makes ext4 flush it, which would time the disk in place of the job.
        for file in filter(Path.is_file, list(OUTPUT.rglob("*"))):
            file.unlink()
        rounds.append(measure())
        if time.perf_counter() - start > (ENOUGH_SECONDS if len(rounds) > 1 else TOO_LONG_TO_REPEAT):
            break
    return min(rounds)


def seconds(job: Callable[[], object]) -> float:
    return fastest(partial(elapsed, job))


@cache
def script_start() -> float:
    """The least that a script pays to stand in for a command."""
    return seconds(partial(subprocess.check_call, [sys.executable, "-c", "import numpy"]))


def time_ours(race: Race, backend: str, interfaces: Sequence[str], repeats: bool = True) -> dict[str, float]:
    measures: dict[str, Callable[[], float]] = {}
    if race.command:
        measures["command"] = partial(elapsed, partial(command, *race.command, backend=backend, stdin=race.stdin))
    if race.rust:
        measures["rust"] = partial(example, *race.rust, backend=backend)
    if race.python:
        measures["python"] = partial(elapsed, partial(race.python, backend))
    return {
        name: fastest(measure) if repeats else measure() for name, measure in measures.items() if name in interfaces
    }


def time_peer(peer: Peer) -> tuple[float, float]:
    """Seconds for the whole job as a call, and as a script that saves its result."""
    kept: dict[str, object] = {}
    call = seconds(lambda: kept.update(result=peer.run())) / peer.share
    saving = seconds(partial(peer.save, kept["result"])) / peer.share if peer.save else 0
    return call, script_start() + call + saving


def run(race: Race, interfaces: Sequence[str]) -> Times:
    times = Times(time_ours(race, "cpu", interfaces))
    if race.peers and times.ours:
        (call, script), times.peer = min((time_peer(peer), peer.name) for peer in race.peers)
        times.peer_seconds = script if list(times.ours) == ["command"] else call
        times.speed_ups = {name: (script if name == "command" else call) / own for name, own in times.ours.items()}
    if race.floor:
        times.floor_seconds = seconds(race.floor.run) / race.floor.share
    return times


def verdict(race: Race, times: Times) -> tuple[bool, str]:
    """Each interface must meet the target or be bound by the floor. The speed-up shown is the worst."""
    if max(times.ours.values()) > race.most_seconds:
        return False, f"**over {race.most_seconds:g} s**"
    if not times.speed_ups:
        return True, ""
    worst = min(times.speed_ups.values())
    short = [times.ours[name] for name, speed_up in times.speed_ups.items() if speed_up < race.target]
    if not short:
        return True, f"{worst:.1f}" if worst < 10 else f"{worst:.0f}"
    if race.floor and times.floor_seconds and max(short) <= FLOOR_MARGIN * times.floor_seconds:
        return True, f"{worst:.1f}; {race.floor.name} alone takes {milliseconds(times.floor_seconds)}"
    return False, f"**{worst:.1f}**" + (f", short of {race.target:g}" if race.target != Race.target else "")


def milliseconds(time: float | None) -> str:
    if not time:
        return ""
    return f"{1e3 * time:.1f}" if time < 0.01 else f"{float(f'{1e3 * time:.3g}'):,.0f}"
