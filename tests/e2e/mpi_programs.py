"""MPI programs for the tests: the examples as built, and others compiled with whichever MPI is asked for."""

import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from pool import BUILD, ROOT

TROUBLE = ROOT / "tests/e2e/programs/trouble.c"
FEATURES = ROOT / "tests/e2e/programs/features.c"
RING = ROOT / "examples/ring/ring.c"
_built = tempfile.TemporaryDirectory(prefix="gangway-programs-")


def example(name: str) -> Path:
    return BUILD / "examples" / name / name


def needed(program: str) -> str:
    """Its path; skips the test if it is not installed."""
    if not (path := shutil.which(program)):
        raise unittest.SkipTest(f"{program} is not installed")
    return path


def prefix_in(variable: str, what: str) -> Path:
    """The installation that the environment variable names; skips the test if there is none."""
    if not os.environ.get(variable):
        raise unittest.SkipTest(f"set {variable} to the prefix of {what}")
    return Path(os.environ[variable])


@functools.cache
def compiled(source: Path, compiler: str = "mpicc.openmpi") -> Path:
    program = Path(tempfile.mkdtemp(dir=_built.name)) / source.stem
    subprocess.run([needed(compiler), source, "-o", program], check=True, env=os.environ | {"OMPI_CC": "cc"})
    return program


def gang(executable: object, arguments: str = "", slots: int = 4, per_node: int = 1, more: str = "") -> str:
    """A submit file whose ranks share the files out and err."""
    return (f"universe = parallel\nexecutable = {executable}\narguments = {arguments}\nmachine_count = {slots}\n"
            f"slots_per_node = {per_node}\noutput = out\nerror = err\n{more}\nqueue\n")
