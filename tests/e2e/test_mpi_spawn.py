"""MPI_Comm_spawn, connect and accept inside an allocation, as an ordinary user in a joined pool."""

import unittest

from batch_pool import BatchTest
from hosts import PROGRAMS
from mpi_libraries import MPICH_4, OPEN_MPI_4, OPEN_MPI_5, prefixes
from pool import ROOT, SYSTEM_PYTHON

DYNAMIC = ROOT / "tests/e2e/programs/dynamic.c"
FARM = """
    from mpi4py import MPI
    from mpi4py.futures import MPIPoolExecutor

    def square(number):
        return number * number, MPI.COMM_WORLD.size

    if __name__ == "__main__":
        with MPIPoolExecutor() as pool:
            squares, sizes = zip(*pool.map(square, range(30)))
        print(sum(squares), "from", sizes[0], "workers")
    """


class Dynamic(BatchTest):
    visible = staticmethod(prefixes)

    def check(self, library, connects=True):
        library.compile(DYNAMIC, self.alice.work / "dynamic")
        env = {"PATH": f"{library.command('mpicc').rpartition('/')[0]}:{self.alice.env['PATH']}"}
        self.assertEqual(self.batch("set -o pipefail; gangway run -n 1 ./dynamic spawn | sort", env=env),
                         ["child 0 of 3", "child 1 of 3", "child 2 of 3", "spawned: 4 together", "universe of 4"])
        self.assertEqual([step["ranks"] for step in self.alice.json("history", "--steps", self.job)], [1, 3])
        if connects:
            self.assertEqual(self.batch("gangway run -n 2 ./dynamic serve & gangway run -n 2 ./dynamic call && wait $!", env=env),
                             ["served: 4 together"])

    def test_open_mpi_4(self):
        self.check(OPEN_MPI_4)

    def test_open_mpi_5(self):
        self.check(OPEN_MPI_5)

    def test_mpich_4(self):
        # Its MPI_Open_port fails under its own mpiexec too.
        self.check(MPICH_4, connects=False)

    def test_children_that_fail_or_cannot_start_end_their_parent(self):
        OPEN_MPI_4.compile(DYNAMIC, self.alice.work / "dynamic")
        lines = self.batch("""
            gangway run -n 1 ./dynamic doom; echo status $?
            gangway run -n 1 ./dynamic spawn ./missing || echo refused
            """)
        self.assertIn("status 9", lines)
        self.assertIn("refused", lines)
        self.assertIn("MPI_Comm_spawn: no program ./missing", "\n".join(lines))

    def test_a_single_job_is_a_world_of_one_whether_it_links_mpi_or_loads_it(self):
        self.assertRegex(self.alice.gangway("run", PROGRAMS / "examples/hello/hello").stdout, r"^Hello from rank 0 of 1 on \w+\n$")
        loaded = self.alice.gangway("run", SYSTEM_PYTHON, "-c", "from mpi4py import MPI; print(MPI.COMM_WORLD.size)")
        self.assertEqual((loaded.stdout, loaded.stderr), ("1\n", ""))
        self.assertNotRegex(self.alice.gangway("run", "env").stdout, r"(?m)^PMIX?_")

    def test_mpi4py_futures_fill_the_allocation(self):
        self.alice.write("farm.py", FARM)
        self.assertEqual(self.batch(f"gangway run -n 1 {SYSTEM_PYTHON} farm.py"), ["8555 from 3 workers"])
        self.assertEqual(self.batch(f"mpiexec.openmpi -n 1 {SYSTEM_PYTHON} farm.py"), ["8555 from 3 workers"])
        self.assertEqual(self.alice.gangway("run", "-n", 1, "-c", 2, SYSTEM_PYTHON, "farm.py").stdout, "8555 from 1 workers\n")


if __name__ == "__main__":
    unittest.main()
