"""What the real negotiator spends on each job as one thing grows 10 and 100 times (docs/performance.md).

usage: scripts/bench growth [--quick] [jobs|nodes|users|requirements|width|different|submits|misfits|
                                       machines|limits|scattered ...]
"""

import argparse
import dataclasses
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from loadgen import MIB, Phase, ms, run_time, trial
from table import finish, row

ENDS_A_SECOND = 200
# Work that grew with the size would cost 100 times as much. Caches and logarithms account for a few times.
MOST_GROWTH = 4


@dataclasses.dataclass(frozen=True)
class Dimension:
    title: str
    least: int
    options: Callable[[int], dict[str, Any]]
    # Whether the jobs are first matched as the pool fills, which then counts as a part of queuing them.
    matched_in_fill: bool = False


DIMENSIONS = {
    "jobs": Dimension("Jobs", 10_000, lambda size: {"jobs": size}),
    "nodes": Dimension("Nodes", 40, lambda size: {"nodes": size, "jobs": 60_000}),
    "users": Dimension("Users", 10, lambda size: {"users": size, "submits": 2000, "kinds": 20}),
    "requirements": Dimension("Distinct requirements", 20, lambda size: {"submits": 2000, "kinds": size}),
    "width": Dimension("Gang width", 5, lambda size: {"nodes": 1000, "cpus": 1, "jobs": 0, "gangs": 10_000 // size,
                                                      "narrowest": size, "widest": size, "run_time": "1s"}),
    "different": Dimension("Every job different", 1000, lambda size: {"jobs": size, "all_different": True}),
    "submits": Dimension("Every job its own submit", 300, lambda size: {"jobs": size, "submits": size, "nodes": 5}),
    "misfits": Dimension("A full pool, and jobs that fit nowhere", 1000, lambda size: {"misfits": size, "jobs": 2000}, True),
    "machines": Dimension("Nodes, with jobs that each name one", 40,
                          lambda size: {"nodes": size, "cpus": 1, "jobs": 2 * size + 600, "submits": 1, "name_nodes": True}, True),
    "limits": Dimension("Kinds of job that wait for a concurrency limit", 100,
                        lambda size: {"misfits": size, "misfit_limit": "licence", "config": "limits.toml", "jobs": 2000}, True),
}
# In this order, on one sweep. Each leaves the jobs in more pieces, or works on all the pieces.
SCATTERED = {
    "edit of every other": "gangway edit --constraint 'ProcId % 2 == 0' JobPrio=1",
    "hold of every third": "gangway hold --constraint 'ProcId % 3 == 0'",
    "release of those": "gangway release --all",
    "removal of all": "gangway rm --all",
}


def measure(dimension: Dimension, size: int, scratch: str) -> tuple[float, float, float]:
    """CPU microseconds for each slot queued and for each slot started, and MiB at the end."""
    options = {"nodes": 40, "cpus": 8, "jobs": 20_000} | dimension.options(size)
    options.setdefault("run_time", run_time(options["nodes"] * options["cpus"], ENDS_A_SECOND))
    phases = trial(directory=scratch, steady="2s", **options)
    submit, steady = phases["submit"][0], phases["steady"][0]
    width = options.get("widest", 1)
    queuing = submit["cpu_seconds"] + (phases["fill"][0]["cpu_seconds"] if dimension.matched_in_fill else 0)
    return (1e6 * queuing / (submit["queued"] * width),
            1e6 * steady["cpu_seconds"] / (steady["started"] * width) if steady["started"] else float("inf"),
            steady["resident_bytes"] / MIB)


def change_scattered(size: int, scratch: str) -> list[Phase]:
    """The phases of a sweep's submit, and of each of SCATTERED. Other users' jobs keep the pool full."""
    Path(scratch, "sweep.sub").write_text(f"executable = /bin/true\narguments = --seed $(Process)\nqueue {size}\n")
    commands = ["gangway submit sweep.sub", *SCATTERED.values()]
    return trial([command + " >/dev/null" for command in commands], scratch,
                 nodes=1, cpus=1, jobs=10, run_time="1000h", steady="0")["during"]


def scattered(times: tuple[int, ...], judged: bool, scratch: str) -> None:
    sizes = [10_000 * factor for factor in times]
    runs = [change_scattered(size, scratch) for size in sizes]
    for step, work in enumerate(SCATTERED, 1):
        phases = [run[step] for run in runs]
        costs = [1e6 * phase["cpu_seconds"] / size for phase, size in zip(phases, sizes)]
        last, submitted = phases[-1], runs[-1][0]
        stall = ms(last["answer_ms"], "max")
        # The kernel counts CPU time in steps of 10 ms.
        met = costs[-1] < MOST_GROWTH * max(costs[0], 1e4 / sizes[0]) and stall < 100 and last["peak_bytes"] < 1e9
        row(f"A sweep of {' / '.join(f'{size:,}' for size in sizes)}: {work}",
            f"CPU for each job {' / '.join(f'{cost:.1f}' for cost in costs)} µs; the largest in {last['seconds']:.1f} s, with a "
            f"longest stall of {stall:.0f} ms, {last['peak_bytes'] / MIB:.0f} MiB at the peak, and a store of "
            f"{last['store_bytes'] / MIB:.0f} MiB, from {submitted['store_bytes'] / MIB:.0f}",
            f"under {MOST_GROWTH} times its first, 100 ms and 1 GB", met if judged else None)


def grow(dimension: Dimension, times: tuple[int, ...], judged: bool, scratch: str) -> None:
    sizes = [dimension.least * factor for factor in times]
    queuing, running, memory = zip(*(measure(dimension, size, scratch) for size in sizes))
    met = all(costs[-1] < MOST_GROWTH * costs[0] < float("inf") for costs in (queuing, running))
    row(f"{dimension.title}: {' / '.join(f'{size:,}' for size in sizes)}",
        f"CPU for each slot queued {' / '.join(f'{cost:,.1f}' for cost in queuing)} µs, and run "
        f"{' / '.join(f'{cost:,.0f}' for cost in running)} µs; {' / '.join(f'{size:.0f}' for size in memory)} MiB",
        f"each under {MOST_GROWTH} times its first", met if judged else None)


def main() -> int:
    names = [*DIMENSIONS, "scattered"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only 1 and 10 times, and no verdicts")
    parser.add_argument("parts", nargs="*", help=", ".join(names) + " (default: all)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part {unknown.pop()}")
    times = (1, 10) if options.quick else (1, 10, 100)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "limits.toml").write_text("[limits]\nlicence = 1\n")
        for name in options.parts or names:
            if name == "scattered":
                scattered(times, not options.quick, scratch)
            else:
                grow(DIMENSIONS[name], times, not options.quick, scratch)
    return finish()


if __name__ == "__main__":
    sys.exit(main())
