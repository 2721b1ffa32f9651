"""The MPI libraries of the table in docs/mpi.md: how to compile a program with each, and what its launcher is."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from mpi_programs import needed, prefix_in

COMPILERS = {"OMPI_CC": "cc", "MPICH_CC": "cc"}


@dataclass(frozen=True)
class Library:
    # Its row in the table.
    name: str
    # The suffix of Debian's commands, or else the variable that names its prefix.
    suffix: str = ""
    variable: str = ""
    # Intel's runtime has no compiler, but shares MPICH's binary interface.
    runtime_only: bool = False

    def prefix(self) -> Path:
        """Skips the test if the library is absent, as do the methods below."""
        return prefix_in(self.variable, self.name)

    def command(self, name: str) -> str:
        return needed(f"{name}.{self.suffix}") if self.suffix else str(self.prefix() / "bin" / name)

    def environment(self) -> dict[str, str]:
        """What a user's shell has once the library is activated."""
        if not self.runtime_only:
            return {}
        return {"I_MPI_ROOT": str(self.prefix()), "FI_PROVIDER_PATH": f"{self.prefix()}/lib", "LD_LIBRARY_PATH": f"{self.prefix()}/lib"}

    def compile(self, source: Path, program: Path) -> None:
        if self.runtime_only:
            flags = subprocess.run([needed("mpicc.mpich"), "-show"], check=True, capture_output=True, text=True).stdout.split()
            words = ["cc", source, *(flag for flag in flags if flag.startswith("-I")), self.prefix() / "lib/libmpi.so"]
        else:
            words = [self.command("mpicc"), source, *([] if self.suffix else [f"-Wl,-rpath,{self.prefix()}/lib"])]
        subprocess.run([*words, "-o", program], check=True, env=os.environ | COMPILERS)


OPEN_MPI_4 = Library("Open MPI 4.1 (Debian)", suffix="openmpi")
DEBIANS_MPICH = Library("MPICH 4.0 (Debian)", suffix="mpich")
OPEN_MPI_5 = Library("Open MPI 5.0", variable="GANGWAY_OPENMPI5")
MPICH_4 = Library("MPICH 4.3", variable="GANGWAY_MPICH4")
MPICH_5 = Library("MPICH 5.0", variable="GANGWAY_MPICH5")
MVAPICH = Library("MVAPICH 4.1", variable="GANGWAY_MVAPICH")
INTEL_MPI = Library("Intel MPI 2021.17", variable="GANGWAY_INTELMPI", runtime_only=True)
LIBRARIES = [OPEN_MPI_4, DEBIANS_MPICH, OPEN_MPI_5, MPICH_4, MPICH_5, MVAPICH, INTEL_MPI]


def prefixes() -> list[Path]:
    return [library.prefix() for library in LIBRARIES if os.environ.get(library.variable)]


def without_setpgid_warning(output: str) -> str:
    """Open MPI's mpirun prints it whenever a remote shell, ssh too, wins a race with its own setpgid()."""
    return re.sub(r"\[\S+\] plm:[rs]sh: Warning: setpgid\(\d+,\d+\) failed in parent with errno=Permission denied\(13\)\n+", "", output)
