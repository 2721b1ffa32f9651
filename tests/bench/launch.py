"""How fast jobs start, flow and are queued, each beside its peer in the same run (docs/performance.md).

usage: scripts/bench launch [--rounds N] [--jobs N] [--cluster N] [mpi|single|throughput|cluster ...]
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from pool import BIN, BUILD, Pool

HELLO = BUILD / "examples" / "hello" / "hello"
GANGWAY = BIN / "gangway"
# The share of bare mpirun's time that a launch may take.
MPI_TARGET = 0.5
SLOTS = 16

Trial = Callable[[], object]


def seconds_of(trial: Trial) -> float:
    began = time.perf_counter()
    trial()
    return time.perf_counter() - began


def interleaved(trials: dict[str, Trial], rounds: int) -> dict[str, list[float]]:
    """After one round to warm caches, the order rotates, so that a drift in load falls on all alike."""
    names = list(trials)
    times: dict[str, list[float]] = {name: [] for name in names}
    for name in names:
        trials[name]()
    for turn in range(rounds):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            times[name].append(seconds_of(trials[name]))
    return times


def report(title: str, times: dict[str, list[float]]) -> list[float]:
    """Prints each trial's time, and the first one's as a share of it. Gives the medians."""
    medians = [statistics.median(each) for each in times.values()]
    print(f"\n{title}\n  {'':34}{'median':>10}{'least':>10}{'most':>10}  gangway / this")
    for (name, each), median in zip(times.items(), medians):
        columns = "".join(f"{1000 * value:7.1f} ms" for value in (median, min(each), max(each)))
        print(f"  {name:34}{columns}  {medians[0] / median:.2f}")
    return medians


def mpi(options: argparse.Namespace) -> bool:
    with Pool("--nodes", 4, "--cpus", 4) as pool:
        pool.env |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

        def hello(*launcher: object, **variables: str) -> Trial:
            def trial() -> None:
                output = pool.run(*launcher, HELLO, env=variables).stdout
                if output.count(" of 4") != 4:
                    raise AssertionError(f"{launcher} did not run four ranks of one job:\n{output}")
            return trial

        mpirun = ["mpirun.openmpi", "--oversubscribe", "-n", 4]
        ours, bare, _ = report("MPI hello on 4 ranks, from command to exit", interleaved({
            "gangway run -N 4": hello(GANGWAY, "run", "-N", 4, "--"),
            "mpirun -n 4": hello(*mpirun),
            "mpirun -n 4, PSM excluded": hello(*mpirun, OMPI_MCA_mtl="^psm,psm2,ofi"),
        }, options.rounds))
    met = ours <= MPI_TARGET * bare
    print(f"  target: at most {MPI_TARGET} of bare mpirun: {'met' if met else 'MISSED'}")
    return met


def single(options: argparse.Namespace) -> bool:
    with Pool("--nodes", 4, "--cpus", 4) as pool:
        report("true, from command to exit", interleaved({
            "gangway run": lambda: pool.gangway("run", "true"),
            "gangway run -N 4": lambda: pool.gangway("run", "-N", 4, "true"),
            "gangway version (start-up alone)": lambda: pool.gangway("version"),
        }, options.rounds))
    return True


def throughput(options: argparse.Namespace) -> bool:
    with Pool("--nodes", 4, "--cpus", SLOTS // 4) as pool:
        pool.write("true.sub", f"executable = /bin/true\nqueue {options.jobs}\n")
        ours, peer = report(f"{options.jobs} jobs of true, {SLOTS} at a time", interleaved({
            "gangway submit --wait": lambda: pool.gangway("submit", "--wait", "true.sub", timeout=3600),
            f"xargs -P {SLOTS}": lambda: pool.run("xargs", "-n1", f"-P{SLOTS}", "/bin/true", input="x\n" * options.jobs),
        }, min(options.rounds, 3)))
    print(f"  jobs a second: gangway {options.jobs / ours:.0f}, xargs {options.jobs / peer:.0f}")
    return True


def resident_mib(pid: int | None) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def cluster(options: argparse.Namespace) -> bool:
    """Every job has arguments of its own. They sleep, so all slots stay busy and the rest stay queued."""
    with Pool("--nodes", 4, "--cpus", 4) as pool:
        pool.write("many.sub", f"executable = /bin/sleep\narguments = 3600.$(Process)\nqueue {options.cluster}\n")
        before = resident_mib(pool.pid("negotiator"))
        print(f"\nOne cluster of {options.cluster} jobs")

        def step(name: str, *words: object) -> str:
            began = time.perf_counter()
            output = pool.gangway(*words, timeout=3600).stdout
            print(f"  {name:34}{1000 * (time.perf_counter() - began):7.0f} ms")
            return output

        name = step("submit", "submit", "--terse", "many.sub").strip()
        grown = resident_mib(pool.pid("negotiator")) - before
        step("q", "q")
        listed = step("q --json, two attributes", "q", "--json", "--attributes", "ProcId,JobStatus").count("ProcId")
        removed = step("rm", "rm", name)
        if listed != options.cluster or f" {options.cluster} " not in removed:
            raise AssertionError(f"{listed} jobs were listed, and then: {removed}")
        print(f"  the submit grew the negotiator by {grown:.0f} MiB")
    return True


def main() -> int:
    parts = {part.__name__: part for part in (mpi, single, throughput, cluster)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--rounds", type=int, default=21, help="timed runs of each launch")
    parser.add_argument("--jobs", type=int, default=3000, help="jobs in each run of throughput")
    parser.add_argument("--cluster", type=int, default=150_000, help="jobs in the large cluster")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is named {unknown.pop()}")
    print(f"{len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.1f}, programs from {BIN}")
    return 0 if all([parts[name](options) for name in options.parts or parts]) else 1


if __name__ == "__main__":
    sys.exit(main())
