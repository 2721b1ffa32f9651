"""What wide jobs cost, at 1, 10 and 100 times their width: a gang's start, and a replay (docs/performance.md).

usage: scripts/bench wide [--quick] [start|replay ...]
"""

import argparse
import random
import resource
import sys
import tempfile
from pathlib import Path

from loadgen import trial
from scheduling import PUBLISHED, SHARED, simulate
from table import finish, row

NODES = 512
# In nodes, with the percentage of the programs that are so wide.
WIDTHS = {1: 12, 2: 30, 4: 14, 8: 15, 16: 10, 32: 9, 64: 6, 128: 2.5, 256: 1, 512: 0.5}
LIMITS = 600, 1800, 3600, 3600, 7200, 21600, 43200
USERS = 230
LOAD = 0.7


def joined(figures: list[float], digits: int) -> str:
    return " / ".join(f"{figure:,.{digits}f}" for figure in figures)


def start_gangs(quick: bool) -> None:
    """From the resuming of an idle pool until the last node has been told to start its ranks."""
    widths = [10, 100, 1000] if quick else [100, 1000, 10_000]
    fills = [trial(nodes=width, cpus=1, jobs=0, gangs=1, narrowest=width, widest=width, steady="0")["fill"][0]
             for width in widths]
    assert all(fill["started"] == 1 for fill in fills), fills
    sent = [fill["start_order_bytes"] / width for fill, width in zip(fills, widths)]
    spent = [1e6 * fill["cpu_seconds"] / width for fill, width in zip(fills, widths)]
    row(f"A gang's start on {joined(list(widths), 0)} nodes",
        f"{joined([fill['seconds'] for fill in fills], 3)} s; for each node {joined(sent, 0)} bytes and "
        f"{joined(spent, 0)} µs of the negotiator's CPU", "under 2 s; bytes within a tenth",
        None if quick else fills[-1]["seconds"] < 2 and sent[-1] < 1.1 * sent[0])


def write_trace(path: Path, jobs: int, cpus: int) -> None:
    """Made up, for a machine that gives out whole nodes: each user runs five programs again and again."""
    dice = random.Random(1)
    programs = [[(dice.choices(list(WIDTHS), list(WIDTHS.values()))[0], dice.choice(LIMITS)) for _ in range(5)]
                for _ in range(USERS)]
    runs = []
    for _ in range(jobs):
        user, program = int(USERS * dice.random() ** 2), dice.randrange(5)
        nodes, limit = programs[user][program]
        runs.append((user, program, nodes, limit, max(1, int(limit * dice.random() ** 1.5))))
    pause = sum(nodes * run for _, _, nodes, _, run in runs) / jobs / NODES / LOAD
    submit = 0.0
    with path.open("w") as file:
        for number, (user, program, nodes, limit, run) in enumerate(runs, 1):
            submit += dice.expovariate(1 / pause)
            print(number, int(submit), -1, run, nodes * cpus, -1, -1, nodes * cpus, limit, -1, 1, user + 1, -1, program,
                  -1, -1, -1, -1, file=file)


def replay_seconds(trace: Path, *options: object) -> float:
    """CPU time."""
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime
    before = spent()
    summary = simulate(trace, *options)
    assert not options or summary["dropped"] == 0, summary["dropped_by_reason"]
    return spent() - before


def replay(quick: bool) -> None:
    jobs, sizes, seconds = 1000 if quick else 69_000, [2, 24, 256], []
    with tempfile.TemporaryDirectory() as scratch:
        for cpus in sizes:
            write_trace(trace := Path(scratch) / "wide.swf", jobs, cpus)
            seconds.append(replay_seconds(trace, "--nodes", NODES, "--cpus", cpus))
    row(f"Replay of {jobs:,} made-up jobs of up to {joined([NODES * cpus for cpus in sizes], 0)} processors, on {NODES} nodes",
        f"{joined(seconds, 1)} s", "under 20 s", None if quick else max(seconds) < 20)
    for name in () if quick else PUBLISHED:
        if (trace := SHARED / "traces" / f"{name}.swf.gz").exists():
            taken = replay_seconds(trace)
            row(f"Replay of {name}", f"{taken:.1f} s", "under 5 s", taken < 5)
        else:
            print(f"skipped {name}: {trace} is absent")


def main() -> int:
    parts = {"start": start_gangs, "replay": replay}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller sizes, and no verdicts")
    parser.add_argument("parts", nargs="*", help=", ".join(parts) + " (default: all)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts or parts:
        parts[name](options.quick)
    return finish()


if __name__ == "__main__":
    sys.exit(main())
