"""The real negotiator under large pools of pretend agents, and the policy alone beside it (docs/performance.md).

usage: scripts/bench scale [--quick] [cluster|autoclusters|large|huge|memory ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from loadgen import MIB, Phase, ms, run_time, trial
from pool import BUILD
from table import finish, row

# Of jobs, in every steady phase.
ENDS_A_SECOND = 200


class Benchmark:
    def __init__(self, quick: bool) -> None:
        self.quick = quick
        self.steady = "1s" if quick else "15s"

    def size(self, full: int) -> int:
        return max(full // 20, 1) if self.quick else full

    def row(self, work: str, measured: str, target: str = "", met: bool | None = None) -> None:
        """The targets are for the full sizes."""
        row(work, measured, target, None if self.quick else met)

    def passes(self, pool: str, steady: Phase, target_ms: int, *load: int) -> float:
        """Gives the time that the policy takes to fill the idle pool."""
        program = BUILD / "tests" / "bin" / "policy-passes"
        alone = json.loads(subprocess.run([program, *map(str, load)], check=True, stdout=subprocess.PIPE).stdout)
        inside = steady["pass_ms"]
        self.row(f"{pool}: full pass",
                 f"{alone['full']:.1f} ms in the policy alone; in the negotiator {ms(inside, 'mean'):.2f} ms on average, and "
                 f"the longest of {inside['count']:,} under {ms(inside, 'max'):g} ms",
                 f"under {target_ms:,} ms", alone["full"] < target_ms and ms(inside, "max") <= target_ms)
        return float(alone["fill"])

    def fill(self, pool: str, fill: Phase, alone_ms: float) -> None:
        self.row(f"{pool}: filling it from idle",
                 f"{alone_ms:,.0f} ms in the policy alone; {fill['started']:,} jobs stored and ordered in {fill['seconds']:.2f} s")

    def cluster(self) -> None:
        jobs = self.size(150_000)
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "big.sub").write_text(f"executable = /bin/true\narguments = --seed $(Process)\nqueue {jobs}\n")
            phases = trial(["gangway submit --terse big.sub >cluster", "sleep 0.5", "gangway rm $(cat cluster)"], scratch,
                           nodes=100, jobs=20_000, run_time=run_time(800, ENDS_A_SECOND), steady="1s")
        submit, _, removal = phases["during"]
        for work, phase in (f"Submit of {jobs:,} jobs in one file, durable", submit), ("Their removal", removal):
            stall = f"; the longest stall {ms(phase['answer_ms'], 'max'):.0f} ms" if phase["answer_ms"]["count"] else ""
            self.row(work, f"{phase['seconds'] * 1000:.0f} ms, while {phase['started']} jobs started{stall}", "under 1 s",
                     phase["seconds"] < 1)

    def autoclusters(self) -> None:
        jobs, kinds = self.size(40_000), self.size(2000)
        phases = trial(nodes=125, cpus=4, jobs=jobs, submits=kinds, run_time=run_time(500, ENDS_A_SECOND), steady="3s")
        pool = f"{jobs:,} jobs in {kinds:,} autoclusters on 500 slots"
        self.fill(pool, phases["fill"][0], self.passes(pool, phases["steady"][0], 20, 125, 4, jobs, kinds, 10, 0))

    def busy_pool(self, nodes: int, jobs: int, **more: object) -> tuple[str, dict[str, list[Phase]], tuple[int, ...]]:
        """Its name, its phases, and the same load for the policy alone."""
        nodes, jobs, kinds, gangs = map(self.size, (nodes, jobs, 2000, 200))
        phases = trial(nodes=nodes, jobs=jobs, submits=kinds, gangs=gangs, users=100, submit_hosts=3,
                       run_time=run_time(8 * nodes, ENDS_A_SECOND), **more)
        return f"{nodes:,} nodes, {jobs:,} jobs", phases, (nodes, 8, jobs, kinds, 100, gangs)

    def large(self) -> None:
        pool, phases, load = self.busy_pool(4000, 150_000, steady=self.steady)
        steady = phases["steady"][0]
        self.fill(pool, phases["fill"][0], self.passes(pool, steady, 100, *load))
        refill, single, commit = steady["refill_ms"], steady["refill_single_ms"], steady["commit_ms"]
        self.row(f"{pool}: from freed slot to next start order",
                 f"p99 {ms(refill, 'p99'):.1f} ms, median {ms(refill, 'p50'):.1f} ms, of {refill['count']:,}; after single jobs "
                 f"p99 {ms(single, 'p99'):.1f} ms; {steady['left_idle']:,} more slots were left idle",
                 "p99 under 10 ms", ms(refill, "p99") < 10)
        self.row(f"{pool}: its parts, as mean or median and p99",
                 f"waiting for the loop, with the network, {ms(steady['answer_ms'], 'p50'):.1f} and "
                 f"{ms(steady['answer_ms'], 'p99'):.1f} ms; pass {ms(steady['pass_ms'], 'mean'):.1f} and under "
                 f"{ms(steady['pass_ms'], 'p99'):g} ms; each of up to two commits {ms(commit, 'mean'):.1f} and under "
                 f"{ms(commit, 'p99'):g} ms")

    def huge(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            listing = "gangway q --json --attributes ClusterId,ProcId,Owner,JobStatus,Arguments | grep -c ProcId >listed"
            pool, phases, load = self.busy_pool(10_000, 1_000_000, steady="1s" if self.quick else "5s", restart=True,
                                                during=["gangway q"] * 5 + [listing], directory=scratch)
            listed = int(Path(scratch, "listed").read_text())
        self.fill(pool, phases["fill"][0], self.passes(pool, phases["steady"][0], 1000, *load))
        peak = max(phase["peak_bytes"] for each in phases.values() for phase in each)
        self.row(f"{pool}: the negotiator's memory", f"{peak / MIB:,.0f} MiB at its peak", "under 1 GB", peak < 1e9)
        *summaries, full = phases["during"]
        summary = sorted(phase["seconds"] for phase in summaries)[len(summaries) // 2]
        self.row(f"{pool}: `gangway q`", f"{summary * 1000:.0f} ms", "under 100 ms", summary < 0.1)
        quiet, busy = ms(phases["steady"][0]["refill_single_ms"], "p99"), ms(full["refill_single_ms"], "p99")
        self.row(f"{pool}: a listing of five attributes of every job",
                 f"{listed:,} jobs in {full['seconds']:.1f} s, while {full['started']:,} started; from freed slot to start "
                 f"p99 {busy:.0f} ms, and {quiet:.0f} ms without it",
                 "stalls no scheduling: p99 within 20 ms of that without", listed >= full["queued"] and busy < quiet + 20)
        restart = phases["restart"][0]
        self.row(f"{pool}: all agents reconnecting, from the negotiator's kill",
                 f"{restart['seconds']:.1f} s; {restart['lost']} jobs lost, {restart['repeated']} run again, {restart['stopped']} stopped",
                 "30 s, no job lost", restart["seconds"] < 30 and restart["lost"] == restart["repeated"] == restart["stopped"] == 0)

    def memory(self) -> None:
        jobs = self.size(500_000)
        phases = trial(nodes=self.size(500), cpus=64, jobs=jobs, submits=1, steady="0")
        start, joined, queued, running = (phases[name][0] for name in ("start", "join", "submit", "fill"))

        def growth(before: Phase, after: Phase) -> int:
            return sum(after[name] - before[name] for name in ("resident_bytes", "submit_agent_bytes"))

        each = growth(joined, queued) / jobs
        self.row(f"Memory for each queued job of a cluster of {jobs:,}", f"{each:.0f} B", "under 500 B", each < 500)
        each = growth(queued, running) / running["running"]
        self.row(f"Memory for each of {running['running']:,} running jobs", f"{each / 1000:.1f} KB", "under 10 KB", each < 10_000)
        self.row("Memory for each connected node", f"{growth(start, joined) / self.size(500) / 1000:.0f} KB")


def main() -> int:
    names = ["cluster", "autoclusters", "large", "huge", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the sizes, and no verdicts")
    parser.add_argument("parts", nargs="*", help=", ".join(names) + " (default: all)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts or names:
        getattr(Benchmark(options.quick), name)()
    return finish()


if __name__ == "__main__":
    sys.exit(main())
