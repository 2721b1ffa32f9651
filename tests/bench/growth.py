"""What the real negotiator spends on each job as one thing grows 10 and 100 times (docs/performance.md).

usage: scripts/bench growth [--quick] [jobs|nodes|users|requirements|width|different|submits|misfits ...]
"""

import argparse
import dataclasses
import sys
from collections.abc import Callable
from typing import Any

from loadgen import MIB, run_time, trial
from table import finish, row

ENDS_A_SECOND = 200
# Work that grew with the size would cost 100 times as much. Caches and logarithms account for a few times.
MOST_GROWTH = 4


@dataclasses.dataclass(frozen=True)
class Dimension:
    title: str
    least: int
    options: Callable[[int], dict[str, Any]]


DIMENSIONS = {
    "jobs": Dimension("Jobs", 10_000, lambda size: {"jobs": size}),
    "nodes": Dimension("Nodes", 40, lambda size: {"nodes": size, "jobs": 60_000}),
    "users": Dimension("Users", 10, lambda size: {"users": size, "submits": 2000, "kinds": 20}),
    "requirements": Dimension("Distinct requirements", 20, lambda size: {"submits": 2000, "kinds": size}),
    "width": Dimension("Gang width", 5, lambda size: {"nodes": 1000, "cpus": 1, "jobs": 0, "gangs": 10_000 // size,
                                                      "narrowest": size, "widest": size, "run_time": "1s"}),
    "different": Dimension("Every job different", 1000, lambda size: {"jobs": size, "all_different": True}),
    "submits": Dimension("Every job its own submit", 300, lambda size: {"jobs": size, "submits": size, "nodes": 5}),
    "misfits": Dimension("A full pool, and jobs that fit nowhere", 1000, lambda size: {"misfits": size, "jobs": 2000}),
}


def measure(options: dict[str, Any]) -> tuple[float, float, float]:
    """CPU microseconds for each slot queued and for each slot started, and MiB at the end."""
    options = {"nodes": 40, "cpus": 8, "jobs": 20_000} | options
    options.setdefault("run_time", run_time(options["nodes"] * options["cpus"], ENDS_A_SECOND))
    phases = trial(steady="2s", **options)
    submit, steady = phases["submit"][0], phases["steady"][0]
    width = options.get("widest", 1)
    return (1e6 * submit["cpu_seconds"] / (submit["queued"] * width),
            1e6 * steady["cpu_seconds"] / (steady["started"] * width) if steady["started"] else float("inf"),
            steady["resident_bytes"] / MIB)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only 1 and 10 times, and no verdicts")
    parser.add_argument("parts", nargs="*", help=", ".join(DIMENSIONS) + " (default: all)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(DIMENSIONS):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts or DIMENSIONS:
        dimension = DIMENSIONS[name]
        sizes = [dimension.least * times for times in ((1, 10) if options.quick else (1, 10, 100))]
        queuing, running, memory = zip(*(measure(dimension.options(size)) for size in sizes))
        met = all(costs[-1] < MOST_GROWTH * costs[0] < float("inf") for costs in (queuing, running))
        row(f"{dimension.title}: {' / '.join(f'{size:,}' for size in sizes)}",
            f"CPU for each slot queued {' / '.join(f'{cost:,.1f}' for cost in queuing)} µs, and run "
            f"{' / '.join(f'{cost:,.0f}' for cost in running)} µs; {' / '.join(f'{size:.0f}' for size in memory)} MiB",
            f"each under {MOST_GROWTH} times its first", None if options.quick else met)
    return finish()


if __name__ == "__main__":
    sys.exit(main())
