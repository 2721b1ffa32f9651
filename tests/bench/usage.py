"""Times `gangway usage` on a year of jobs, beside `gangway q` on the same idle pool.

usage: scripts/bench usage [JOBS]      default: 10000000
"""

import contextlib
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from pool import BUILD, Pool
from table import finish, row


def seconds_for(pool: Pool, *words: object) -> float:
    times = []
    for _ in range(5):
        began = time.monotonic()
        pool.gangway(*words)
        times.append(time.monotonic() - began)
    return statistics.median(times)


def main(jobs: int) -> int:
    with contextlib.closing(Pool("--nodes", 1, "--cpus", 1)) as pool:
        store = pool.home / "negotiator/queue.db"
        store.parent.mkdir(parents=True)
        pool.home.chmod(0o700)
        hours = float(subprocess.run([BUILD / "tests/bin/usage-year", store, str(jobs)], check=True, stdout=subprocess.PIPE).stdout)
        size = store.stat().st_size >> 20
        pool.start()
        rows = pool.json("usage")
        assert sum(each["jobs"] for each in rows) == jobs
        assert math.isclose(sum(each["cpu_hours"] for each in rows), hours, rel_tol=1e-6)
        base = seconds_for(pool, "q")
        for name, words in {"a year by user": ["--since", "365d"], "a year by queue": ["--since", "365d", "--by", "queue"],
                            "a past month by group": ["--since", "200d", "--until", "170d", "--by", "group"]}.items():
            took = seconds_for(pool, "usage", *words)
            row(f"usage of {jobs:,} jobs: {name}", f"{took:.3f} s, {took / base:.1f} times an empty q", "under 1 s", took < 1)
        row(f"usage of {jobs:,} jobs: the sums on disk", f"{size} MiB")
    return finish()


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000))
