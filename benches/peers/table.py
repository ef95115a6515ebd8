"""Times everything that users call beside its peers, and prints a Markdown table. Exits 1 where a target is missed."""

import argparse
import subprocess
import sys
from functools import cache

import python_races
import race
import spike_races
import thermal_races
import tool_races

INTERFACES = ["command", "rust", "python"]
GROUPS = {
    "Reconstructing": spike_races.RACES,
    "Files and tools": tool_races.RACES,
    "Thermal": thermal_races.RACES,
    "Python only": python_races.RACES,
}


@cache
def has_hardware_gpu() -> bool:
    probe = [str(race.PROGRAMS / "spikeglow"), "devices"]
    return "auto takes the CPU" not in subprocess.check_output(probe, text=True)


def row(name: str, job: race.Race, interfaces: list[str], gpu: bool) -> bool:
    times = race.run(job, interfaces)
    if not times.ours:
        return True
    held, verdict = race.verdict(job, times)
    cells = [name, *(race.milliseconds(times.ours.get(interface)) for interface in INTERFACES)]
    cells += [times.peer, race.milliseconds(times.peer_seconds), verdict]
    if gpu and job.is_long and not has_hardware_gpu():
        cells.append("-")
    elif gpu:
        on_gpu = race.time_ours(job, "gpu", interfaces, repeats=has_hardware_gpu()) if job.uses_backend else {}
        cells.append(" / ".join(map(race.milliseconds, on_gpu.values())))
    print("|", " | ".join(cells), "|", flush=True)
    return held


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the jobs whose name or group has all of these")
    parser.add_argument("--only", action="append", choices=INTERFACES, help="time only this interface")
    parser.add_argument("--no-gpu", action="store_true", help="leave out the last column, of times with --backend gpu")
    options = parser.parse_args()
    held = True
    for group, races in GROUPS.items():
        names = [name for name in races if all(word in f"{group} {name}" for word in options.words)]
        if names:
            headings = [group, "Command", "Rust", "Python", "Fastest peer", "Its time", "Speed-up", "`gpu`"]
            headings = headings[: -1 if options.no_gpu else None]
            print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
        for name in names:
            held &= row(name, races[name](), options.only or INTERFACES, not options.no_gpu)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
