"""Runs the fault simulation's seeds on all cores.

usage: scripts/bench simulation [--seeds 100000] [--first 0]
"""

import argparse
import collections
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from pool import BUILD
from table import finish, row

PROGRAM = BUILD / "tests/bin/fault-simulation"
TARGET = 100_000
SLICE = 500


def run_slice(first: int, count: int) -> dict[str, int]:
    result = subprocess.run([PROGRAM, "--first", str(first), "--seeds", str(count)], capture_output=True, text=True)
    if result.returncode not in (0, 1):
        print(f"one of seeds {first} to {first + count - 1} ends the program with {result.returncode}: {result.stderr}")
        return {"failures": 1}
    *failures, totals = result.stdout.splitlines()
    for failure in failures:
        print(failure, flush=True)
    return json.loads(totals)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=TARGET)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    cores, end = len(os.sched_getaffinity(0)), options.first + options.seeds
    total: collections.Counter[str] = collections.Counter()
    began = time.monotonic()
    with ThreadPoolExecutor(cores) as threads:
        for totals in threads.map(lambda first: run_slice(first, min(SLICE, end - first)), range(options.first, end, SLICE)):
            total.update(totals)
    row(f"Fault simulation: {total['seeds']:,} seeds, {total['faults']:,} faults, {total['jobs']:,} jobs",
        f"{total['failures']} broke a promise; {time.monotonic() - began:.0f} s on {cores} cores", f"none in {TARGET:,}",
        False if total["failures"] else total["seeds"] >= TARGET or None)
    return finish()


if __name__ == "__main__":
    sys.exit(main())
