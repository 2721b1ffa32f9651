"""100,000 jobs and 1,000 gangs through one pool, in ten waves: memory, descriptors and disk must level off.

usage: scripts/bench soak [--quick]
"""

import argparse
import sys
import tempfile

from loadgen import MIB, trial
from table import finish, row

WAVES = 10
HISTORY = "3s"
# From the middle wave to the last.
MOST_GROWTH = 1.1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the jobs, and no verdicts")
    quick = parser.parse_args().quick
    jobs, gangs = (500, 5) if quick else (10_000, 100)
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
        # The default keeps all that passes through here.
        print(f"[history]\nmax_age = '{HISTORY}'", file=config, flush=True)
        waves = trial(nodes=100, jobs=jobs, gangs=gangs, widest=64, submits=100, run_time="200ms", steady="0", waves=WAVES,
                      config=config.name)["wave"]
    ended, seconds = (sum(wave[name] for wave in waves) for name in ("ended", "seconds"))
    row(f"Soak: {WAVES * jobs:,} jobs and {WAVES * gangs:,} gangs", f"{ended:,} ended in {seconds:.0f} s", "all end, once",
        ended == WAVES * (jobs + gangs))
    shown = waves[0], waves[WAVES // 2 - 1], waves[-1]
    for title, name, unit in (("memory, in MiB", "resident_bytes", MIB), ("descriptors", "descriptors", 1),
                              (f"store, in MiB, with {HISTORY} of history kept", "store_bytes", MIB)):
        row(f"Soak: {title}, after waves 1 / {WAVES // 2} / {WAVES}", " / ".join(f"{wave[name] / unit:.0f}" for wave in shown),
            "the last within 10% of the middle", None if quick else shown[2][name] <= MOST_GROWTH * shown[1][name])
    row("Soak: logs, in MiB, which rotate at 96", " / ".join(f"{wave['log_bytes'] / MIB:.0f}" for wave in shown))
    return finish()


if __name__ == "__main__":
    sys.exit(main())
