"""Steps inside an allocation on four joined hosts, beside Slurm's srun (docs/performance.md). Needs root.

usage: scripts/bench steps [--rounds N] [--steps N]
"""

import argparse
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import slurm
from hosts import Network, why_no_hosts
from pool import Session
from table import finish, row

NODES = 4
# usage: steps.sh ROUNDS STEPS COMMAND...   Each line has the times before and after.
SCRIPT = f"""#!/bin/bash
    set -e
    rounds=$1 steps=$2; shift 2
    "$@" -N {NODES} -n {NODES} true
    for _ in $(seq $rounds); do began=$EPOCHREALTIME; "$@" -N {NODES} -n {NODES} true; echo $began $EPOCHREALTIME; done > wide
    began=$EPOCHREALTIME
    seq $steps | xargs -P {NODES} -I X "$@" -N 1 -n 1 true
    echo $began $EPOCHREALTIME > many
    """


def seconds_in(session: Session, name: str) -> float:
    return statistics.median(float(after) - float(before) for before, after in map(str.split, session.read(name).splitlines()))


def of_gangway(rounds: int, steps: int) -> tuple[float, float]:
    with Network(shared_home=True) as network:
        alice = network.manager().user("alice")
        for number in range(NODES):
            network.join(f"n{number}", "--cpus", 1)
        alice.write("steps.sh", SCRIPT)
        alice.gangway("batch", "--wait", "-N", NODES, "steps.sh", rounds, steps, "gangway", "run", timeout=3600)
        return seconds_in(alice, "wide"), steps / seconds_in(alice, "many")


def of_slurm(rounds: int, steps: int) -> tuple[float, float]:
    with slurm.Slurm(NODES, 1) as peer:
        peer.write("steps.sh", SCRIPT)
        peer.run("salloc", "-N", NODES, "--mem=0", "./steps.sh", rounds, steps, "srun", "--exact", "--quiet",
                 env={"LC_ALL": "C"}, timeout=3600)
        return seconds_in(peer, "wide"), steps / seconds_in(peer, "many")


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--steps", type=int, default=1000)
    options = parser.parse_args()
    if reason := why_no_hosts() or (not slurm.is_installed() and "Slurm is not installed"):
        row("Steps", f"not measured: {reason}")
        return finish()
    time, rate = of_gangway(options.rounds, options.steps)
    its_time, its_rate = of_slurm(options.rounds, options.steps)
    row(f"A step of `true` on {NODES} nodes", f"{time * 1000:.1f} ms, {time / its_time:.2f} of srun's {its_time * 1000:.1f} ms",
        "a third of srun's time", time <= its_time / 3)
    row(f"{options.steps:,} short steps, {NODES} at a time", f"{rate:.0f} a second, {rate / its_rate:.1f} times srun's {its_rate:.0f}",
        "5 times srun's rate", rate >= 5 * its_rate)
    return finish()


if __name__ == "__main__":
    sys.exit(main())
