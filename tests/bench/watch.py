"""What watching costs a running solver, by CPU time (docs/inspecting.md).

usage: scripts/bench watch [--seconds N] [--ranks N]

A solver runs twice on one node, with the watch and without. The cost is what its job shell uses more in the first run, with
the time for which its ranks stood still in samples taken to be as much again, over the ranks' own CPU time.
"""

import argparse
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from mpi_programs import example, gang  # noqa: E402
from pool import RUNNING, Pool, wait_for  # noqa: E402
from table import finish, row  # noqa: E402

TARGET = 0.005


def cpu_seconds(pid: int) -> float:
    """Of all its threads, also those that have ended, on the kernel's clock for that process."""
    return time.clock_gettime(~pid << 3 | 2)


def share_of_shell(pool: Pool, ranks: int, seconds: float, lines: str) -> float:
    job = pool.submit(gang(example("heat"), "1024 100000000", ranks, ranks, lines))
    pool.wait_status(job, RUNNING)
    pids = wait_for(lambda: [rank["pid"] for rank in pool.json("inspect", job, "--for", "0.1s")["ranks"]])
    shell = int(Path(f"/proc/{pids[0]}/stat").read_text().rpartition(")")[2].split()[1])
    before = cpu_seconds(shell), sum(map(cpu_seconds, pids))
    time.sleep(seconds)
    used = cpu_seconds(shell) - before[0], sum(map(cpu_seconds, pids)) - before[1]
    pool.empty()
    return used[0] / used[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--ranks", type=int, default=2)
    options = parser.parse_args()
    with Pool("--nodes", 1, "--cpus", options.ranks) as pool:
        unwatched = share_of_shell(pool, options.ranks, options.seconds, "notice_after = 0")
        watched = share_of_shell(pool, options.ranks, options.seconds, "")
        profiled = share_of_shell(pool, options.ranks, options.seconds, "+MeasureMpiTime = true")
    cost = 2 * (watched - unwatched)
    row(f"Watching {options.ranks} ranks for their first {options.seconds:g} s", f"{cost:.3%} of their CPU time", f"{TARGET:.1%}", cost < TARGET)
    row("The same, and measuring their time in MPI for gangway scale", f"{2 * (profiled - unwatched):.3%}")
    return finish()


if __name__ == "__main__":
    sys.exit(main())
