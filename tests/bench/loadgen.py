"""Runs gangway-loadgen for the benchmarks, and words its figures."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from pool import BIN

Phase = dict[str, Any]
MIB = 1 << 20


def trial(during: Sequence[str] = (), directory: str | None = None, **options: object) -> dict[str, list[Phase]]:
    """The phases by name. `run_time="1s"` is --run-time 1s, and `restart=True` is --restart."""
    words = [str(BIN / "gangway-loadgen"), "--json"]
    for name, value in options.items():
        words += ["--" + name.replace("_", "-")] + ([] if value is True else [str(value)])
    for command in during:
        words += ["--during", command]
    phases: dict[str, list[Phase]] = {}
    for phase in json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE, cwd=directory).stdout)["phases"]:
        phases.setdefault(phase["name"], []).append(phase)
    return phases


def run_time(slots: int, ends_a_second: int) -> str:
    """The mean run time at which that many slots end at that rate."""
    return f"{max(1000 * slots // ends_a_second, 1)}ms"


def ms(summary: Phase, figure: str) -> float:
    """Infinite where nothing was measured, or past the negotiator's last bucket, so that no target is met by it."""
    value = summary.get(figure)
    return float("inf") if value is None else float(value)
