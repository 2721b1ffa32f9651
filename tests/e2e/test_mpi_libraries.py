"""Checks the table of MPI libraries in docs/mpi.md, as an ordinary user, on hosts that have a container bridge."""

import re
import unittest

from hosts import HostsTest
from mpi_libraries import DEBIANS_MPICH, LIBRARIES, MPICH_5, MVAPICH, OPEN_MPI_4, OPEN_MPI_5, Library, prefixes
from mpi_programs import FEATURES
from pool import ROOT

WORLD_CHECKS = ["point-to-point", "collectives", "one-sided", "io", "graph", "edges"]
# How the table names the checks that a library lacks.
LACKS = {"Sessions": {"sessions", "subset"}, "Sessions of some ranks": {"subset"}, "`MPI_Dist_graph_create`": {"edges"}}
# Open MPI 5 says these under any launcher: of two ranks on one host, and of a window where UCX has no device. The
# third is a harmless race between mpirun and its child.
NOISE = re.compile(r"Unable to find reachable pairing|OSC UCX component priority|setpgid.* failed in parent|^\s*$")
IN_SLOT_0 = '[ "$_CONDOR_PROCNO" = 0 ] || exit 0; exec "$@"'


def table() -> dict[str, list[str]]:
    text = (ROOT / "docs/mpi.md").read_text().partition("\n| Library |")[2].partition("\n\n")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()[2:]]
    return {name: cells for name, *cells in rows}


def lacking(library: Library) -> set[str]:
    return set().union(*(LACKS[words] for words in table()[library.name][2].split(", ") if words))


class Manual(unittest.TestCase):
    def test_the_table_promises_what_is_tested(self):
        self.assertEqual(list(table()), [library.name for library in LIBRARIES])
        for native, launched, _ in table().values():
            self.assertRegex(native, "^yes, by PMI")
            self.assertEqual(launched, "yes")


class Libraries(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        network = cls.network = cls.class_network(shared_home=True)
        network.visible = prefixes()
        cls.alice = network.manager().user("alice")
        for number in 1, 2:
            network.host(f"n{number}").add_dead_end("docker0", f"172.17.0.{number}/16")
            network.join(f"n{number}", "--cpus", 3 - number)

    def program(self, library: Library) -> str:
        name = re.sub(r"\W", "", library.name)
        if not (self.alice.work / name).exists():
            library.compile(FEATURES, self.alice.work / name)
        return f"./{name}"

    def assert_passes(self, library: Library, checks: list[str], *launcher: str, times: int = 1, **env: str) -> None:
        self.alice.empty()
        result = self.alice.gangway("run", "-n", 3, "--", *launcher, self.program(library), *checks, env=library.environment() | env)
        layout = ["3 ranks on 2 nodes"] if checks[0] in WORLD_CHECKS else []
        self.assertEqual(result.stdout.splitlines(), (layout + [f"{check}: ok" for check in checks]) * times, result.stderr)
        self.assertEqual([line for line in result.stderr.splitlines() if not NOISE.search(line)], [])

    def check_cell(self, library: Library, *launcher: str) -> None:
        lacks = lacking(library)
        self.assert_passes(library, [check for check in WORLD_CHECKS if check not in lacks], *launcher)
        if "sessions" not in lacks:
            self.assert_passes(library, ["sessions" if "subset" in lacks else "subset"], *launcher)

    def test_natively(self):
        for library in LIBRARIES:
            with self.subTest(library.name):
                self.check_cell(library)

    def test_through_its_own_launcher(self):
        for library in LIBRARIES:
            with self.subTest(library.name):
                self.check_cell(library, "sh", "-c", IN_SLOT_0, "-", library.command("mpiexec"))

    def without_gangway(self, library: Library, check: str, seconds: int) -> str:
        """What the check prints under the library's launcher, with a remote shell that enters the other host."""
        first, second = (self.network.hosts[name] for name in ("n1", "n2"))
        root = first.user("root", self.alice.directory)
        root.write("rsh", f'#!/bin/sh\nwhile [ "$1" != n2 ]; do shift; done; shift\nexec {" ".join(second.enter)} sh -c "$*"\n')
        rsh = self.alice.directory / "rsh"
        options = (["--allow-run-as-root", "--bind-to", "none", "--mca", "plm_rsh_agent", rsh, "--mca", "btl_tcp_if_include", "eth0",
                    "--mca", "oob_tcp_if_include", "eth0", "--host"] if "Open MPI" in library.name else
                   ["-launcher", "rsh", "-launcher-exec", rsh, "-genv", "UCX_NET_DEVICES", "eth0", "-hosts"])
        said = root.run("timeout", seconds, library.command("mpiexec"), *options, "n1:2,n2:1", "-n", 3, self.program(library), check,
                        status=None)
        return said.stdout + said.stderr

    def test_what_a_library_lacks_fails_without_gangway_too(self):
        for library in filter(lacking, LIBRARIES):
            with self.subTest(library.name):
                self.assertIn("collectives: ok", self.without_gangway(library, "collectives", 60))
                for check in lacking(library):
                    # Some of them hang.
                    self.assertNotIn(f"{check}: ok", self.without_gangway(library, check, 4))

    def test_natively_debians_open_mpi_makes_a_graph_from_edges(self):
        self.assert_passes(OPEN_MPI_4, ["edges"])

    def test_a_script_is_served_by_the_pmix_on_its_path(self):
        path = f"{OPEN_MPI_5.prefix()}/bin:{self.alice.env['PATH']}"
        self.assert_passes(OPEN_MPI_5, ["sessions"], "env", PATH=path)
        self.assert_passes(OPEN_MPI_4, ["collectives"], "env", PATH=path)

    def test_pmi_2(self):
        self.assert_passes(MVAPICH, ["point-to-point", "collectives", "one-sided"], MPIR_CVAR_PMI_VERSION="2")

    def test_mpich_behind_python_and_twice_in_turn(self):
        twice = "import subprocess, sys; subprocess.check_call(sys.argv[1:]); subprocess.check_call(sys.argv[1:])"
        for library in DEBIANS_MPICH, MPICH_5:
            with self.subTest(library.name):
                self.assert_passes(library, ["collectives"], "/usr/bin/python3", "-c", twice, times=2)


if __name__ == "__main__":
    unittest.main()
