"""How fast an ordinary user's jobs start and flow in a joined pool, each beside its peers (docs/performance.md). Needs root.

usage: scripts/bench launch [--rounds N] [--jobs N] [--gangs N] [mpi|single|throughput|gangs|solver|agent|fence ...]
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import slurm
from hosts import PROGRAMS, Login, Network, why_no_hosts
from pool import BIN, BUILD, Session
from table import finish, row

HELLO = Path("examples/hello/hello")
HEAT = Path("examples/heat/heat")
SLOTS = 16
MPIRUN = ["mpirun.openmpi", "--oversubscribe"]
# What Gangway sets on a node without such devices.
TUNED = {"OMPI_MCA_mtl": "^psm,psm2,ofi"}

# The clock runs in the user's shell, so that entering a host is not counted.
STOPWATCH = 'began=$EPOCHREALTIME; "$@" || exit; echo $began $EPOCHREALTIME'

# Gives its own time in seconds.
Trial = Callable[[], float]


@contextlib.contextmanager
def joined(nodes: int, cpus: int | None) -> Iterator[Login]:
    """A user on the manager of a pool with a shared /home. Without `cpus`, nodes have the real cores."""
    with Network(shared_home=True) as network:
        alice = network.manager().user("alice")
        for number in range(nodes):
            # A node with pretend CPUs would make no cgroups, where a real one does.
            network.join(f"n{number}", *(["--cpus", cpus] if cpus else []), host_config="isolation.cgroups = true")
        yield alice


def command(session: Session, *words: object, env: dict[str, str] | None = None, ranks: int = 0) -> Trial:
    """With `ranks`, it is a hello, and so many must answer."""
    def trial() -> float:
        output = session.run("bash", "-c", STOPWATCH, "bash", *words, env={"LC_ALL": "C"} | (env or {}), timeout=3600).stdout
        if output.count(f" of {ranks}") != ranks:
            raise AssertionError(f"{words} did not run {ranks} ranks of one job:\n{output}")
        began, ended = output.split()[-2:]
        return float(ended) - float(began)
    return trial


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


def mpi(options: argparse.Namespace) -> None:
    with joined(8, 4) as alice, slurm.Slurm(8, 4) as peer:
        for nodes in 2, 4, 8:
            mpirun = [*MPIRUN, "-n", nodes, PROGRAMS / HELLO]
            srun = ["srun", "-N", nodes, "--mpi=pmix", BUILD / HELLO]
            times = medians({
                "gangway": command(alice, "gangway", "run", "-N", nodes, PROGRAMS / HELLO, ranks=nodes),
                "mpirun": command(alice, *mpirun, ranks=nodes),
                "tuned mpirun": command(alice, *mpirun, env=TUNED, ranks=nodes),
                "srun": command(peer, *srun, ranks=nodes),
                "tuned srun": command(peer, *srun, env=TUNED, ranks=nodes),
            }, options.rounds)
            ours = times["gangway"]
            target, met = "ahead of all", ours == min(times.values())
            if nodes > 2:
                target, met = "half of tuned mpirun", ours <= times["tuned mpirun"] / 2
            if nodes == 4:
                target, met = f"1/4 of mpirun and srun, {target}", met and ours <= min(times["mpirun"], times["srun"]) / 4
            row(f"MPI hello, {nodes} nodes", shares(times), target, met)
            floor(alice, nodes, options.rounds)


def floor(alice: Login, nodes: int, rounds: int) -> None:
    """From the start of the first rank's process to the end of the last, which no launcher can save.

    Gangway does not see the library behind the shell that times a rank, so the tuning is set here.
    """
    def trial() -> tuple[float, float]:
        said = alice.run("bash", "-c", STOPWATCH, "bash", "gangway", "run", "-N", nodes, "bash", "-c", STOPWATCH, "bash", PROGRAMS / HELLO,
                         env={"LC_ALL": "C"} | TUNED).stdout
        *ranks, whole = [(float(began), float(ended)) for began, ended in re.findall(r"^([\d.]+) ([\d.]+)$", said, re.M)]
        return max(ended for _, ended in ranks) - min(began for began, _ in ranks), whole[1] - whole[0]
    inside, whole = map(statistics.median, zip(*(trial() for _ in range(rounds))))
    row(f"The ranks' own time, {nodes} nodes", f"{1000 * inside:.0f} of {1000 * whole:.0f} ms, each rank in a shell that times it")


def single(options: argparse.Namespace) -> None:
    with joined(4, 4) as alice, slurm.Slurm(4, 4) as peer:
        times = medians({"gangway": command(alice, "gangway", "run", "/bin/true"),
                         "srun": command(peer, "srun", "-n1", "/bin/true")}, 3 * options.rounds)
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
    """Each job writes a file of its own, where xargs' commands share one."""
    with joined(4, SLOTS // 4) as alice:
        alice.write("items", "x\n" * options.jobs)
        alice.write("echo.sub", f"executable = /bin/echo\narguments = x\noutput = $(folder)/$(Process)\nqueue {options.jobs}\n")

        def sweep() -> float:
            folder = alice.run("mktemp", "--directory", "--tmpdir=.").stdout.strip()
            seconds = command(alice, "gangway", "submit", "--wait", "echo.sub", f"folder={folder}")()
            if [path.read_text() for path in (alice.work / folder).iterdir()] != ["x\n"] * options.jobs:
                raise AssertionError("a job's output is missing")
            return seconds

        xargs = command(alice, "sh", "-c", f"xargs -n1 -P{SLOTS} /bin/echo < items > echoed")
        times = medians({"gangway": sweep, "xargs": xargs}, min(options.rounds, 3), warm_up=False)
    ours, ceiling = (options.jobs / seconds for seconds in times.values())
    rates = {slots: slurm_rate(slots, options.jobs) for slots in (SLOTS, 128, 512)}
    row(f"{options.jobs:,} short jobs with an output file, on {SLOTS} slots",
        f"{ours:.0f}/s: {ours / ceiling:.2f} of xargs ({ceiling:.0f}/s); Slurm "
        + ", ".join(f"{rate:.0f}/s on {slots} slots" for slots, rate in rates.items()),
        "0.6 of xargs; ahead of Slurm", ours >= 0.6 * ceiling and ours > max(rates.values()))


def gangs(options: argparse.Namespace) -> None:
    """The pool has room for one at a time. The time includes every submit."""
    with joined(2, 1) as alice:
        alice.write("gang.sub", f"universe = parallel\nexecutable = {PROGRAMS / HELLO}\nmachine_count = 2\noutput = $(Cluster).out\nqueue\n")
        ours = command(alice, "sh", "-c", f"gangway wait $(for _ in $(seq {options.gangs}); do gangway submit --terse gang.sub; done)")()
        if [path.read_text().count(" of 2") for path in alice.work.glob("*.out")] != [2] * options.gangs:
            raise AssertionError("a gang did not run two ranks of one job")
        peer = sum(command(alice, *MPIRUN, "-n", 2, PROGRAMS / HELLO, env=TUNED, ranks=2)() for _ in range(options.gangs))
    row(f"{options.gangs} two-node MPI jobs, one at a time",
        f"{ours:.1f} s: {ours / peer:.2f} of a loop of tuned mpirun ({peer:.1f} s)", "half", ours <= peer / 2)


def solver(options: argparse.Namespace) -> None:
    """By the solver's own clock, with each rank bound to a core, and shared memory between them."""
    with joined(1, None) as alice:
        ranks = min(alice.json("status")[0]["TotalCpus"], 8)

        def heat(*launcher: object) -> Trial:
            return lambda: float(re.findall(r"([\d.]+) s, .* ok", alice.run(*launcher, PROGRAMS / HEAT, 512, 1500, env=TUNED).stdout)[0])

        times = interleaved({"gangway": heat("gangway", "run", "-n", ranks, "--"),
                             "mpirun": heat(*MPIRUN, "--bind-to", "core", "--map-by", "core", "-n", ranks)}, options.rounds)
    low, middle, high = statistics.quantiles([100 * (ours / theirs - 1) for ours, theirs in zip(*times.values())])
    row(f"A running solver, {ranks} rank{'s' * (ranks > 1)} on one real node",
        f"{statistics.median(times['gangway']):.3f} s: {middle:+.1f}% against mpirun (quartiles of the pairs {low:+.1f}%, {high:+.1f}%)",
        "within 1%", middle <= 1)


def agent(_: argparse.Namespace) -> None:
    with joined(1, None) as alice:
        alice.gangway("run", "true")
        processes = alice.host.network.hosts["n0"].processes()

        def megabytes(pid: int, kind: str) -> float:
            return int(re.findall(rf"^{kind}: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0]) * 1024 / 1e6

        pid, = (pid for pid, words in processes.items() if "gangway-agent" in words)
        resident, private = (megabytes(pid, kind) for kind in ("Rss", "Anonymous"))
        keeper = sum(megabytes(pid, "Anonymous") for pid, words in processes.items() if "gangway-keeper" in words)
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
    if reason := why_no_hosts():
        parser.error(reason)
    if not slurm.is_installed():
        parser.error("Slurm is a peer here; install slurmctld, slurmd, slurm-client and munge")
    print(f"{len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.1f}, programs from {BIN}")
    for name in options.parts or parts:
        parts[name](options)
    return finish()


if __name__ == "__main__":
    sys.exit(main())
