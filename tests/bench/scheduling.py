"""The scheduling policy in the simulator, beside the textbook policies (docs/performance.md).

usage: scripts/bench scheduling [--also TRACE ...] [--only] [traces|load|room ...]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from pool import BIN, SHARED
from table import finish, row

Summary = dict[str, Any]

# EASY's mean bounded slowdown and mean wait, from the result files of Gaussier, Glesser, Reis and Trystram (SC15).
PUBLISHED = {"KTH-SP2": (92.6, 6837), "CTC-SP2": (49.6, 14273)}
HOUR = 3600
# The percentage of jobs that declare their limits, and the most that the slowdown may then be of EASY's at any load.
DECLARED = {100: 0.75, 50: 1.5, 0: 1.5}
MACHINE_PARTS = 1, 0.95, 0.9, 0.85, 0.8


def simulate(trace: Path, *options: object) -> Summary:
    began = time.perf_counter()
    words = [str(word) for word in (BIN / "gangway", "simulate", trace, "--json", *options)]
    summary: Summary = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
    return summary | {"seconds": time.perf_counter() - began}


def declaring(percent: int) -> list[object]:
    return ["--limits", percent] if percent else ["--hide-limits"]


def show(name: str, summary: Summary) -> None:
    print(f"  {name:<24}{summary['mean_bounded_slowdown']:>9.1f}{summary['mean_wait']:>10.0f} s"
          f"{summary['max_wait'] / HOUR:>9.1f} h{summary['utilization']:>12.1%}{summary['seconds']:>8.1f} s", flush=True)


def heading(trace: Path) -> None:
    print(f"\n{trace.name:<26}{'slowdown':>9}{'mean wait':>12}{'max wait':>11}{'utilization':>12}{'replay':>10}")


def against(ours: Summary, easy: Summary) -> tuple[float, float, float]:
    """The ratios of slowdown and of the longest wait, and the difference in utilization, in points."""
    return (ours["mean_bounded_slowdown"] / easy["mean_bounded_slowdown"], ours["max_wait"] / max(easy["max_wait"], 1),
            100 * (ours["utilization"] - easy["utilization"]))


def compare_with_easy(trace: Path) -> None:
    heading(trace)
    easy = simulate(trace, "--policy", "easy")
    show("easy", easy)
    ours = {percent: simulate(trace, *declaring(percent)) for percent in DECLARED}
    for percent, summary in ours.items():
        show(f"default, {percent}% limits", summary)
    print(f"  {easy['jobs']} jobs replayed, {easy['dropped']} dropped")
    for percent in 100, 0:
        for errors in ours[percent]["predictions"]:
            print(f"  predictions with {percent}% limits, range {errors['range']}: {errors['jobs']} jobs, median error "
                  f"{errors['median_error_factor']:.2f}x, {errors['within_factor_2']:.0%} within 2x, "
                  f"{errors['below_range']:.0%} below the range and {errors['above_range']:.0%} above")
    name = trace.name.partition(".")[0]
    if published := PUBLISHED.get(name):
        off = easy["mean_bounded_slowdown"] / published[0] - 1, easy["mean_wait"] / published[1] - 1
        row(f"{name}: `easy` against the published figures", f"slowdown {off[0]:+.1%}, wait {off[1]:+.1%}", "within 3%",
            max(map(abs, off)) <= 0.03)
    for percent, most_slowdown, most_wait in (100, 0.45 if published else 0.75, 2), (0, 1.5, 5):
        slowdown, longest, points = against(ours[percent], easy)
        row(f"{name}, limits {'declared' if percent else 'hidden'}: against `easy` with limits",
            f"slowdown {slowdown:.2f}, longest wait {longest:.2f}, utilization {points:+.2f} points",
            f"at most {most_slowdown} and {most_wait}; within a point",
            slowdown <= most_slowdown and longest <= most_wait and points >= -1)
    pace = ours[100]["seconds"] * 80_000 / ours[100]["jobs"]
    row(f"{name}: replay, scaled to 80,000 jobs", f"{pace:.1f} s", "under 10 s", pace < 10)


def raise_load(trace: Path) -> None:
    """Shrinks the machine in steps. Jobs that no longer fit are dropped, for `easy` too."""
    print(f"\n{trace.name}: `easy` with limits, and against it the default policy's slowdown, longest wait and utilization\n"
          f"  {'nodes':>6}{'dropped':>9}{'slowdown':>10}{'max wait':>10}{'utilization':>13}"
          + "".join(f"{f'{percent}% limits':>22}" for percent in DECLARED))
    whole = simulate(trace, "--policy", "easy")
    steps: list[dict[int, tuple[float, float, float]]] = []
    for part in MACHINE_PARTS:
        machine = "--nodes", round(whole["nodes"] * part), "--cpus", whole["cpus"]
        easy = simulate(trace, "--policy", "easy", *machine)
        steps.append({percent: against(simulate(trace, *declaring(percent), *machine), easy) for percent in DECLARED})
        print(f"  {easy['nodes']:>6}{easy['dropped']:>9}{easy['mean_bounded_slowdown']:>10.1f}"
              f"{easy['max_wait'] / HOUR:>8.0f} h{easy['utilization']:>13.1%}"
              + "".join("{:>10.2f}{:>6.1f}{:>+6.1f}".format(*ratios) for ratios in steps[-1].values()), flush=True)
    for percent, most in DECLARED.items():
        ratios = [step[percent][0] for step in steps]
        row(f"{trace.name.partition('.')[0]}, {percent}% limits: slowdown against `easy` as the machine shrinks",
            ", ".join(f"{ratio:.2f}" for ratio in ratios), f"at most {most} at every step", max(ratios) <= most)


def make_room(scratch: Path) -> None:
    """100 nodes of 4 cores and 8 GiB. User 1 has 4,000 jobs of 1 GiB, and user 2 comes with 200 of 6 GiB."""
    print("\n100 nodes, jobs of 50 to 70 minutes; the large jobs' fair share is at most 100, one on each node")
    for arrival in 60, 3 * HOUR:
        lengths = random.Random(1)
        wanted = [(0, 1, 1)] * 4000 + [(arrival, 2, 6)] * 200
        trace = scratch / "room.swf"
        trace.write_text("".join(
            f"{number} {submit} -1 {lengths.randint(3000, 4200)} 1 -1 -1 1 -1 {gib << 20} 1 {user} -1 -1 -1 -1 -1 -1\n"
            for number, (submit, user, gib) in enumerate(wanted, 1)))
        for how, after in ("drain", HOUR), ("evict", 0):
            config = scratch / "pool.toml"
            config.write_text(f"scheduling.make_room = '{how}'")
            summary = simulate(trace, "--nodes", 100, "--cpus", 4, "--memory", "8G", "--keep-unlimited", "--schedule",
                               "--config", config)
            held = sum(job["user"] == "2" and job["wait"] <= after < job["wait"] + job["run"] for job in summary["schedule"])
            # Real priorities on arrival, with a half-life of a day; a large job is worth 3 of the pool's 400 CPUs.
            first_user = 0.5 + 400 * (1 - 0.5 ** (arrival / (24 * HOUR)))
            due = min(100.0, 400 * first_user / (first_user + 0.5) / 3)
            row(f"Room for large jobs that arrive after {arrival // 60} min, by {how}",
                f"{held} of {due:.0f} running {after // 60} min later, with {summary['evictions']} evictions",
                "90% of their share", held >= 0.9 * due)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--also", type=Path, action="append", default=[], metavar="TRACE", help="another SWF trace")
    parser.add_argument("--only", action="store_true", help="leave out the shared traces")
    parser.add_argument("parts", nargs="*", help="traces, load, room (default: all)")
    options = parser.parse_args()
    parts = options.parts or ["traces", "load", "room"]
    if unknown := set(parts) - {"traces", "load", "room"}:
        parser.error(f"there is no part {unknown.pop()}")
    traces = options.also
    for name in () if options.only else PUBLISHED:
        if (trace := SHARED / "traces" / f"{name}.swf.gz").exists():
            traces.append(trace)
        else:
            print(f"skipped {name}: {trace} is absent")

    if "traces" in parts:
        for trace in traces:
            compare_with_easy(trace)
    if "load" in parts:
        for trace in traces:
            raise_load(trace)
    if "room" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            make_room(Path(scratch))
    return finish()


if __name__ == "__main__":
    sys.exit(main())
