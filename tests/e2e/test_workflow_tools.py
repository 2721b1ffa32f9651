"""Workflow tools, through the condor_* commands, as an ordinary user of a joined pool."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from hosts import PROGRAMS, HostsTest, Login
from mpi_programs import prefix_in
from pool import COMPLETED, REMOVED, RUNNING, wait_for

TOOLS = "GANGWAY_WORKFLOWS"


class WorkflowTools(HostsTest):
    alice: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        if os.environ.get(TOOLS):
            network.visible.append(Path(os.environ[TOOLS]))
        cls.manager = network.manager()
        cls.alice = cls.manager.user("alice")
        cls.alice.env["PATH"] = f"{PROGRAMS}/compat:{cls.alice.env['PATH']}"
        for name in "n1", "n2":
            network.join(name, "--cpus", 1, "--memory", "2G")

    def workflow(self, name: str) -> list[str]:
        """The lines that the program prints. Its jobs must leave the queue."""
        tools = prefix_in(TOOLS, "dask-jobqueue and Parsl") / "bin"
        self.alice.write(name, (Path(__file__).parent / "programs" / name).read_text())
        said = self.alice.run(tools / "python", name, self.manager.address, timeout=180,
                              env={"PATH": f"{self.alice.env['PATH']}:{tools}"}).stdout
        wait_for(lambda: not self.alice.run("condor_q", "-af", "ClusterId").stdout, "the queue to empty")
        return said.splitlines()

    def last_two_ends(self) -> list[tuple[int, int | None]]:
        return sorted((job["JobStatus"], job.get("ExitCode")) for job in self.alice.json("history", "--limit", 2))

    def merged(self, command: str) -> subprocess.CompletedProcess[str]:
        return self.alice.run("sh", "-c", f"{command} 2>&1")

    def test_dask_jobqueue(self) -> None:
        self.assertEqual(self.workflow("dask_workflow.py"), ["squares 285", "nodes n1 n2"])
        self.assertEqual(self.last_two_ends(), [(REMOVED, None), (COMPLETED, 0)])

    def test_parsl(self) -> None:
        self.assertRegex("\n".join(self.workflow("parsl_workflow.py")),
                         r"^squares 285\nnodes n[12]\nby itself COMPLETED \[True\]\nin the end CANCELLED CANCELLED$")
        self.assertEqual(self.last_two_ends(), [(REMOVED, None), (COMPLETED, 0)])

    def test_a_job_that_is_kept_on_view_is_its_owners_to_remove(self) -> None:
        cluster = self.alice.submit("executable = /bin/true\nleave_in_queue = true\nqueue")
        self.alice.gangway("wait", cluster)
        self.manager.user("bob").run(PROGRAMS / "compat/condor_rm", cluster, status=1)
        self.assertEqual(self.alice.run("condor_q", cluster, "-af", "JobStatus").stdout, "4\n")
        self.alice.run("condor_rm", cluster)
        self.assertEqual(self.alice.run("condor_q", cluster, "-af", "JobStatus").stdout, "")

    def test_what_nextflow_writes_and_reads(self) -> None:
        """It takes the first word of both streams for the id, and the sixth field of a row for the state."""
        self.alice.write(".command.run", "#!/bin/sh\nexec sleep 600\n")
        task = ("universe = vanilla\nexecutable = .command.run\nlog = .command.log\ngetenv = true\nmachine_count = 1\n"
                "request_memory = 100 MB\nperiodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 3600\n")
        self.alice.write("plain", task + "queue")
        self.alice.write("warned", task + "log_xml = true\nhold = true\nqueue")
        plain, warned = (self.merged(f"condor_submit --terse {name}").stdout for name in ("plain", "warned"))
        self.assertRegex(plain, r"^(\d+\.0) - \1\n$")
        self.assertRegex(warned, r"^(\d+\.0) - \1\n.*warning.*log_xml")
        running, held = plain.split()[0], warned.split()[0]
        self.alice.wait_status(running, RUNNING)
        rows = self.merged("condor_q -nobatch").stdout.partition("\n ID ")[2].partition("\n\n")[0].splitlines()[1:]
        self.assertEqual({row.split()[0]: row.split()[5] for row in rows}, {running: "R", held: "H"})
        self.alice.run("condor_rm", running, held)
        wait_for(lambda: not self.alice.json("q"), "the queue to empty")

    def test_what_batchspawner_writes_and_reads(self) -> None:
        """It finds the notebook's host after the @ of RemoteHost."""
        said = self.alice.run("condor_submit", input="""
            Executable = /bin/sh
            RequestMemory =
            RequestCpus =
            Arguments = "-c 'hostname; exec sleep 600'"
            Remote_Initialdir = /home/alice
            Output = /home/alice/notebook.out
            ShouldTransferFiles = False
            GetEnv = True
            Queue
            """).stdout
        job = re.findall(r"submitted to cluster (\d+)", said)[0]
        query = ["condor_q", job, "-format", "%s, ", "JobStatus", "-format", "%s", "RemoteHost", "-format", "\n", "True"]
        node = wait_for(lambda: self.alice.read("notebook.out"), "the job to start").strip()
        self.assertEqual(self.alice.run(*query).stdout, f"2, slot1@{node}\n")
        self.alice.run("condor_rm", job)
        wait_for(lambda: not self.alice.run(*query).stdout, "the job to leave the queue")


if __name__ == "__main__":
    unittest.main()
