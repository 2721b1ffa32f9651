"""Tools that speak to Slurm, unchanged, as an ordinary user of a joined pool."""

import unittest
from pathlib import Path

from mpi_programs import prefix_in
from pool import wait_for
from slurm_pool import SlurmPoolTest

TOOLS = "GANGWAY_WORKFLOWS"


class SlurmTools(SlurmPoolTest):
    PREFIXES = [TOOLS]

    def workflow(self, name: str) -> list[str]:
        """The lines that the program prints. Its jobs must leave the queue."""
        tools = prefix_in(TOOLS, "submitit, dask-jobqueue and Parsl") / "bin"
        self.alice.write(name, (Path(__file__).parent / "programs" / name).read_text())
        said = self.alice.run(tools / "python", name, self.network.first.address, timeout=240,
                              env={"PATH": f"{self.alice.env['PATH']}:{tools}"}).stdout
        wait_for(lambda: not self.said("squeue", "-h"), "the queue to empty")
        return said.splitlines()

    def test_submitit(self) -> None:
        self.assertEqual(self.workflow("submitit_workflow.py"),
                         ["function [(0, 'n1', 2), (1, 'n2', 2)] COMPLETED", "array [0, 1, 4, 9]", "requeued 1 after 1"])

    def test_dask_jobqueue(self) -> None:
        self.assertEqual(self.workflow("dask_slurm_workflow.py"), ["squares 285", "nodes n1 n2"])

    def test_parsl(self) -> None:
        self.assertEqual(self.workflow("parsl_slurm_workflow.py"), ["squares 285", "nodes n1 n2", "in the end CANCELLED"])


if __name__ == "__main__":
    unittest.main()
