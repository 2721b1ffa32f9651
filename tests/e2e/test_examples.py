"""Every example, submitted from its own file as a user would."""

import shutil
import unittest

from mpi_programs import example
from pool import PoolTest


class Examples(PoolTest):
    POOL = ["--nodes", "4", "--cpus", "2"]

    def run_example(self, name):
        shutil.copy(example(name), self.pool.work)
        shutil.copy(example(name).with_suffix(".sub"), self.pool.work)
        self.pool.gangway("submit", f"{name}.sub", "--wait")
        self.assertEqual(self.pool.read(f"{name}.err"), "")
        return self.pool.read(f"{name}.out")

    def test_hello_has_a_rank_on_each_node(self):
        lines = [line.split() for line in sorted(self.run_example("hello").splitlines())]
        self.assertEqual([words[3:6] for words in lines], [[str(rank), "of", "4"] for rank in range(4)])
        self.assertEqual({words[-1] for words in lines}, {"node01", "node02", "node03", "node04"})

    def test_ring(self):
        self.assertIn("ring of 8 ranks on 4 nodes: token 280, allreduce 280: ok\n", self.run_example("ring"))

    def test_heat(self):
        self.assertRegex(self.run_example("heat"), r"^heat: 1024 x 1024 points, 500 steps, 4 ranks: .*: ok\n$")

    def test_sweep_finds_that_air_lowers_the_best_angle(self):
        self.run_example("sweep")
        ranges = {angle: float(self.pool.read(f"sweep.{angle}.out").split()[2]) for angle in range(10, 85, 5)}
        self.assertEqual(max(ranges, key=ranges.get), 40)

    def test_workers(self):
        self.assertEqual(self.run_example("workers"), "3 workers did 100 tasks: 78498 primes below 1000000\n")


if __name__ == "__main__":
    unittest.main()
