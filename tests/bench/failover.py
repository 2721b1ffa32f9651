"""How soon a pool with a long queue schedules again, after a restart and after its leader's death (docs/reliability.md).

usage: scripts/bench failover [--jobs 150000] [--rounds 5]
"""

import argparse
import os
import random
import shutil
import signal
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from leaders import leader, linger
from pool import COMPLETED, Pool, is_alive, wait_for
from table import finish, row

# Notes when it starts, and keeps the pool's one free core until the next round.
SWEEP_JOB = """
    #!/bin/sh
    echo $$ $(date +%s.%N) >> starts
    exec sleep 3600
    """


def pause_after_death(pool: Pool, restart: bool) -> float:
    """Seconds from the leader's death, with a core freed at that moment, to the start of the next queued job."""
    before = pool.read("starts").splitlines()
    pid = pool.pid(leader(pool))
    assert pid is not None
    died = time.time()
    os.kill(pid, signal.SIGKILL)
    os.kill(int(before[-1].split()[0]), signal.SIGKILL)
    if restart:
        wait_for(lambda: not is_alive(pid), "the negotiator to die")
        pool.start()
    after = wait_for(lambda: pool.read("starts").splitlines()[len(before):], "the next job to start")
    pool.start()
    return float(after[0].split()[1]) - died


def measure(work: str, limit: float, jobs: int, rounds: int, *options: str) -> None:
    values = random.Random(1)
    with Pool("--nodes", 2, "--cpus", 1, *options) as pool:
        bystander = linger(pool, "bystander")
        pool.write("sweep", SWEEP_JOB)
        pool.write("values", "".join(f"{values.getrandbits(128):x}\n" for _ in range(jobs + rounds + 1)))
        began = time.perf_counter()
        pool.submit("executable = sweep\narguments = $(value)\nqueue value from values")
        if options:
            row(f"Submit {jobs:,} jobs with distinct values to etcd", f"{time.perf_counter() - began:.2f} s")
        wait_for(lambda: pool.read("starts"), "the first job to start")
        pauses = []
        for _ in range(rounds):
            # Deaths then fall anywhere between two renewals of the leader's lease.
            time.sleep(values.random())
            pauses.append(pause_after_death(pool, restart=not options))
        pool.write("bystander", "")
        undisturbed = pool.wait_status(bystander, COMPLETED)["NumJobStarts"] == 1 and pool.read("bystander.starts") == "start\n"
    row(f"{work}, {jobs:,} jobs queued",
        f"median {statistics.median(pauses):.2f} s, worst {max(pauses):.2f} s of {rounds}; "
        f"the running job was {'not ' if undisturbed else ''}disturbed",
        f"{limit:g} s", undisturbed and max(pauses) <= limit)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", type=int, default=150_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    measure("From a kill and restart to the next start", 2, options.jobs, options.rounds)
    if shutil.which("etcd"):
        measure("From the leader's death to the standby's first start", 5, options.jobs, options.rounds, "--ha")
    else:
        row("Failover", "not measured: etcd is not installed", "5 s")
    return finish()


if __name__ == "__main__":
    sys.exit(main())
