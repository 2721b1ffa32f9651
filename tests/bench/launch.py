"""How fast jobs start and flow, each beside its peers in the same run (docs/performance.md).

usage: scripts/bench launch [--rounds N] [--jobs N] [--gangs N] [mpi|single|throughput|gangs|solver|agent|fence ...]
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import slurm
from pool import BIN, BUILD, Pool, Session
from table import finish, row

HELLO = BUILD / "examples" / "hello" / "hello"
HEAT = BUILD / "examples" / "heat" / "heat"
GANGWAY = BIN / "gangway"
SLOTS = 16
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]
# What Gangway sets on a node without such devices.
TUNED = {"OMPI_MCA_mtl": "^psm,psm2,ofi"}

# Gives its own time in seconds.
Trial = Callable[[], float]


def timed(work: Callable[[], object]) -> Trial:
    def trial() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began
    return trial


def interleaved(trials: dict[str, Trial], rounds: int, warm_up: bool = True) -> dict[str, list[float]]:
    """The order rotates, so that a drift in load falls on all alike."""
    names = list(trials)
    times: dict[str, list[float]] = {name: [] for name in names}
    for name in names * warm_up:
        trials[name]()
    for turn in range(rounds):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            times[name].append(trials[name]())
    return times


def medians(trials: dict[str, Trial], rounds: int, warm_up: bool = True) -> dict[str, float]:
    return {name: statistics.median(each) for name, each in interleaved(trials, rounds, warm_up).items()}


def shares(times: dict[str, float]) -> str:
    """Gangway's time, and its share of each other."""
    ours = times["gangway"]
    return f"{1000 * ours:.0f} ms: " + ", ".join(
        f"{ours / theirs:.2f} of {name} ({1000 * theirs:.0f} ms)" for name, theirs in times.items() if name != "gangway")


def hello(session: Session, ranks: int, *launcher: object, env: dict[str, str] | None = None) -> Trial:
    def work() -> None:
        output = session.run(*launcher, HELLO, env=env).stdout
        if output.count(f" of {ranks}") != ranks:
            raise AssertionError(f"{launcher} did not run {ranks} ranks of one job:\n{output}")
    return timed(work)


def mpi(options: argparse.Namespace) -> None:
    with Pool("--nodes", 8, "--cpus", 4) as pool, slurm.Slurm(8, 4) as peer:
        for nodes in 2, 4, 8:
            srun = ["srun", "-N", nodes, "--mpi=pmix"]
            times = medians({
                "gangway": hello(pool, nodes, GANGWAY, "run", "-N", nodes, "--"),
                "mpirun": hello(pool, nodes, *MPIRUN, "-n", nodes),
                "tuned mpirun": hello(pool, nodes, *MPIRUN, "-n", nodes, env=TUNED),
                "srun": hello(peer, nodes, *srun),
                "tuned srun": hello(peer, nodes, *srun, env=TUNED),
            }, options.rounds)
            ours = times["gangway"]
            target, met = "ahead of all", ours == min(times.values())
            if nodes == 4:
                target = "1/3 of mpirun and srun, 0.6 of tuned mpirun"
                met = ours <= min(times["mpirun"] / 3, times["srun"] / 3, 0.6 * times["tuned mpirun"])
            row(f"MPI hello, {nodes} nodes", shares(times), target, met)


def single(options: argparse.Namespace) -> None:
    with Pool("--nodes", 4, "--cpus", 4) as pool, slurm.Slurm(4, 4) as peer:
        times = medians({"gangway": timed(lambda: pool.gangway("run", "/bin/true")),
                         "srun": timed(lambda: peer.run("srun", "-n1", "/bin/true"))}, 3 * options.rounds)
    row("One `true` job", shares(times), "1/3 of srun", times["gangway"] <= times["srun"] / 3)


def slurm_rate(slots: int, most_jobs: int) -> float:
    """Slurm starts about one job in each slot in each second, so it gets a smaller array."""
    jobs = min(most_jobs, 8 * slots, 2000)
    with slurm.Slurm(4, slots // 4) as peer:
        seconds = timed(lambda: peer.run_array(jobs))()
        if (completed := peer.completed()) != jobs:
            raise AssertionError(f"Slurm completed {completed} of {jobs} jobs")
    return jobs / seconds


def throughput(options: argparse.Namespace) -> None:
    with Pool("--nodes", 4, "--cpus", SLOTS // 4) as pool:
        pool.write("true.sub", f"executable = /bin/true\nqueue {options.jobs}\n")
        times = medians({
            "gangway": timed(lambda: pool.gangway("submit", "--wait", "true.sub", timeout=3600)),
            "xargs": timed(lambda: pool.run("xargs", "-n1", f"-P{SLOTS}", "/bin/true", input="x\n" * options.jobs, timeout=3600)),
        }, min(options.rounds, 3), warm_up=False)
    ours, ceiling = (options.jobs / seconds for seconds in times.values())
    rates = {slots: slurm_rate(slots, options.jobs) for slots in (SLOTS, 128, 512)}
    row(f"{options.jobs:,} `true` jobs on {SLOTS} slots",
        f"{ours:.0f}/s: {ours / ceiling:.2f} of xargs ({ceiling:.0f}/s); Slurm "
        + ", ".join(f"{rate:.0f}/s on {slots} slots" for slots, rate in rates.items()),
        "half of xargs; ahead of Slurm", ours >= ceiling / 2 and ours > max(rates.values()))


def gangs(options: argparse.Namespace) -> None:
    """The pool has room for one at a time. The time includes every submit."""
    with Pool("--nodes", 2, "--cpus", 1) as pool:
        pool.write("gang.sub", f"universe = parallel\nexecutable = {HELLO}\nmachine_count = 2\noutput = $(Cluster).out\nqueue\n")

        def work() -> None:
            clusters = [pool.gangway("submit", "--terse", "gang.sub").stdout.strip() for _ in range(options.gangs)]
            pool.gangway("wait", *clusters, timeout=3600)
            if any(pool.read(f"{cluster}.out").count(" of 2") != 2 for cluster in clusters):
                raise AssertionError("a gang did not run two ranks of one job")

        ours = timed(work)()
        peer = sum(hello(pool, 2, *MPIRUN, "-n", 2, env=TUNED)() for _ in range(options.gangs))
    row(f"{options.gangs} two-node MPI jobs, one at a time",
        f"{ours:.1f} s: {ours / peer:.2f} of a loop of tuned mpirun ({peer:.1f} s)", "half", ours <= peer / 2)


def solver(options: argparse.Namespace) -> None:
    """By the solver's own clock, with each rank bound to a core, and shared memory between them."""
    with Pool("--nodes", 1) as pool:
        ranks = min(pool.json("status")[0]["TotalCpus"], 8)

        def heat(*launcher: object) -> Trial:
            return lambda: float(re.findall(r"([\d.]+) s, .* ok", pool.run(*launcher, HEAT, 512, 1500, env=TUNED).stdout)[0])

        times = interleaved({"gangway": heat(GANGWAY, "run", "-n", ranks, "--"),
                             "mpirun": heat(*MPIRUN, "--bind-to", "core", "--map-by", "core", "-n", ranks)}, options.rounds)
    low, middle, high = statistics.quantiles([100 * (ours / theirs - 1) for ours, theirs in zip(*times.values())])
    row(f"A running solver, {ranks} rank{'s' * (ranks > 1)} on one real node",
        f"{statistics.median(times['gangway']):.3f} s: {middle:+.1f}% against mpirun (quartiles of the pairs {low:+.1f}%, {high:+.1f}%)",
        "within 1%", middle <= 1)


def agent(_: argparse.Namespace) -> None:
    with Pool("--nodes", 1) as pool:
        pool.gangway("run", "true")

        def megabytes(pid: int | None, kind: str) -> float:
            return int(re.findall(rf"^{kind}: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0]) * 1024 / 1e6

        resident, private = (megabytes(pool.pid("node01"), kind) for kind in ("Rss", "Anonymous"))
        keeper = sum(megabytes(pid, "Anonymous") for pid, command in pool.processes().items() if "gangway-keeper" in command)
    row("An idle agent", f"{resident:.1f} MB resident, {private:.1f} MB of it not shared code; its keeper {keeper:.1f} MB more",
        "under 15 MB", resident < 15)


def fence(_: argparse.Namespace) -> None:
    """The real fence code, on a network in memory."""
    with tempfile.NamedTemporaryFile() as report:
        subprocess.run([BUILD / "tests" / "bin" / "mpi_exchange_tests", "--gtest_filter=Fences.AThousandNodes*",
                        f"--gtest_output=json:{report.name}"], stdout=subprocess.DEVNULL, check=False)
        result = json.load(report)["testsuites"][0]["testsuite"][0]
    row("A fence of 1,024 nodes", f"{result['rounds']} rounds; a node talks to at most {result['contacts']} others",
        "O(log N), not all to all", "failures" not in result)


def main() -> int:
    parts = {part.__name__: part for part in (mpi, single, throughput, gangs, solver, agent, fence)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--rounds", type=int, default=11, help="timed runs of each launch")
    parser.add_argument("--jobs", type=int, default=10_000, help="jobs in each run of throughput")
    parser.add_argument("--gangs", type=int, default=200, help="jobs in the run of gangs")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is named {unknown.pop()}")
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")
    if not slurm.is_installed():
        parser.error("Slurm is a peer here; install slurmctld, slurmd, slurm-client and munge")
    print(f"{len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.1f}, programs from {BIN}")
    for name in options.parts or parts:
        parts[name](options)
    return finish()


if __name__ == "__main__":
    sys.exit(main())
