"""Finds HTCondor's client tools, which the differential tests use as their oracle."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

NOBODY = 65534


def tool(name: str) -> Path:
    """From the prefix $GANGWAY_HTCONDOR, or beside classad_eval on PATH. Skips the test if there is none."""
    prefix = os.environ.get("GANGWAY_HTCONDOR")
    marker = shutil.which("classad_eval")
    folder = Path(prefix) / "bin" if prefix else Path(marker).parent if marker else None
    if folder is None or not (folder / name).exists():
        raise unittest.SkipTest("HTCondor is not installed: set GANGWAY_HTCONDOR to the prefix that holds its tools")
    return folder / name


def run(name: str, *words: object, folder: Path, env: dict[str, str] | None = None,
        input: str | None = None) -> subprocess.CompletedProcess[str]:
    """Runs a tool with no configuration, so that it contacts no pool, and never as root, which it refuses."""
    account = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    variables = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "CONDOR_CONFIG": "/dev/null"} | (env or {})
    return subprocess.run([tool(name), *map(str, words)], cwd=folder, env=variables, input=input or "",
                          capture_output=True, errors="replace", timeout=500, **account)
