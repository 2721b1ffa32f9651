"""Kills, stops, partitions, and stalled and full disks, on real daemons in namespaces. It needs root.

usage: scripts/bench chaos [--faults 500] [--store etcd|sqlite|both] [--seed N] [--verbose]
"""

import argparse
import collections
import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from chaos_run import run_chaos
from hosts import why_no_hosts
from table import finish, row

TARGET = 500


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=TARGET)
    parser.add_argument("--store", choices=["etcd", "sqlite", "both"], default="both", help="both: a quarter on SQLite")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--verbose", action="store_true", help="print each fault")
    options = parser.parse_args()
    if reason := why_no_hosts():
        row("Chaos run", f"skipped: {reason}")
        return finish()

    def tell(text: str) -> None:
        if options.verbose:
            print(f"  {time.strftime('%H:%M:%S')} {text}", flush=True)

    print(f"  seed {options.seed}", flush=True)
    on_sqlite = {"etcd": 0, "sqlite": options.faults, "both": options.faults // 4}[options.store]
    began = time.monotonic()
    broken = jobs = attempts = 0
    for store, faults in ("etcd", options.faults - on_sqlite), ("SQLite", on_sqlite):
        if faults <= 0:
            continue
        result = run_chaos(faults, store == "etcd", options.seed, tell)
        print(f"  on {store}: " + ", ".join(f"{count} {kind}" for kind, count in result.faults.most_common()))
        print(f"  {result.checks} answers of admin check, {result.mpi_gangs} MPI gangs, {result.thawed} jobs frozen and thawed")
        for reason, count in collections.Counter(result.holds).items():
            print(f"  held {count} times, and released: {reason}")
        for promise in result.broken:
            print(f"  BROKEN: {promise}")
        broken, jobs, attempts = broken + len(result.broken), jobs + result.jobs, attempts + result.attempts
    row(f"Chaos run: {options.faults} faults, {jobs:,} jobs in {attempts:,} attempts",
        f"{broken} promises broken; {time.monotonic() - began:.0f} s", f"none in {TARGET}",
        False if broken else options.faults >= TARGET or None)
    return finish()


if __name__ == "__main__":
    sys.exit(main())
