"""The scheduling policy in the simulator, beside the textbook policies (docs/scheduling.md).

usage: scripts/bench scheduling [--also TRACE ...] [traces|hidden|room ...]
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


def simulate(trace: Path, *options: object) -> Summary:
    began = time.perf_counter()
    words = [str(word) for word in (BIN / "gangway", "simulate", trace, "--json", *options)]
    summary: Summary = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
    return summary | {"seconds": time.perf_counter() - began}


def show(name: str, summary: Summary) -> None:
    print(f"  {name:<24}{summary['mean_bounded_slowdown']:>9.1f}{summary['mean_wait']:>10.0f} s"
          f"{summary['max_wait'] / HOUR:>9.1f} h{summary['utilization']:>12.1%}{summary['seconds']:>8.1f} s", flush=True)


def heading(trace: Path) -> None:
    print(f"\n{trace.name:<26}{'slowdown':>9}{'mean wait':>12}{'max wait':>11}{'utilization':>12}{'replay':>10}")


def compare_with_easy(trace: Path) -> None:
    heading(trace)
    easy, ours = simulate(trace, "--policy", "easy"), simulate(trace)
    show("easy", easy)
    show("default", ours)
    print(f"  {ours['jobs']} jobs replayed, {ours['dropped']} dropped")
    name = trace.name.partition(".")[0]
    if published := PUBLISHED.get(name):
        errors = easy["mean_bounded_slowdown"] / published[0] - 1, easy["mean_wait"] / published[1] - 1
        row(f"{name}: `easy` against the published figures", f"slowdown {errors[0]:+.1%}, wait {errors[1]:+.1%}", "within 3%",
            max(map(abs, errors)) <= 0.03)
    slowdown = ours["mean_bounded_slowdown"] / easy["mean_bounded_slowdown"]
    longest = ours["max_wait"] / max(easy["max_wait"], 1)
    points = 100 * (ours["utilization"] - easy["utilization"])
    pace = ours["seconds"] * 80_000 / ours["jobs"]
    row(f"{name}: the default policy against `easy`",
        f"slowdown {slowdown:.2f}, longest wait {longest:.2f}, utilization {points:+.2f} points",
        "at most 0.6 and 2; within a point", slowdown <= 0.6 and longest <= 2 and points >= -1)
    row(f"{name}: replay, scaled to 80,000 jobs", f"{pace:.1f} s", "under 10 s", pace < 10)


def hide_limits(trace: Path) -> None:
    heading(trace)
    show("fcfs", simulate(trace, "--policy", "fcfs"))
    show("default, limits hidden", simulate(trace, "--hide-limits"))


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
    parser.add_argument("parts", nargs="*", help="traces, hidden, room (default: all)")
    options = parser.parse_args()
    parts = options.parts or ["traces", "hidden", "room"]
    if unknown := set(parts) - {"traces", "hidden", "room"}:
        parser.error(f"there is no part {unknown.pop()}")
    traces = options.also
    for name in PUBLISHED:
        if (trace := SHARED / "traces" / f"{name}.swf.gz").exists():
            traces.append(trace)
        else:
            print(f"skipped {name}: {trace} is absent")

    if "traces" in parts:
        for trace in traces:
            compare_with_easy(trace)
    if "hidden" in parts:
        for trace in traces:
            hide_limits(trace)
    if "room" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            make_room(Path(scratch))
    return finish()


if __name__ == "__main__":
    sys.exit(main())
