"""Gangs whose list of nodes is too large for their start orders, so that the agents pass it on; and silent keepers."""

import hashlib
import signal
import unittest
from pathlib import Path

from chaos_hosts import daemons, send
from hosts import PROGRAMS, Host, HostsTest
from pool import COMPLETED, REMOVED, RUNNING, wait_for

# Long names that form no runs. The first has eight children in the tree, and the second has the last two.
NAMES = [f"{letter}{hashlib.sha256(letter.encode()).hexdigest()[:60]}x" for letter in "abcdefghijk"]


def agent_log(node: Host) -> str:
    return "".join(log.read_text() for log in node.root.home.rglob("agent.log"))


class ElevenNodes(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        cls.manager = network.manager()
        cls.nodes = [network.join(name, "--cpus", 1, "--memory", "1G") for name in NAMES]

    def setUp(self) -> None:
        directory = self.manager.user("alice").run("mktemp", "-d", "-p", "/home/alice").stdout.strip()
        self.alice = self.manager.user("alice", Path(directory))
        self.addCleanup(self.alice.empty)

    def test_mpi_ranks_find_each_other(self) -> None:
        said = self.alice.gangway("run", "-N", len(NAMES), PROGRAMS / "examples/hello/hello", timeout=120).stdout
        self.assertCountEqual(said.splitlines(),
                              [f"Hello from rank {rank} of {len(NAMES)} on {name}" for rank, name in enumerate(NAMES)])

    def submit_behind_a_stopped_first_node(self) -> int:
        """Each rank is a part of its own. It returns once the last node waits for its parent, which waits too."""
        self.alice.write("job.sh", '#!/bin/sh\necho "$1 $2"; grep ^AllRemoteHosts "$_CONDOR_JOB_AD"\n')
        agent = daemons(self.nodes[0], "gangway-agent")
        send(agent, signal.SIGSTOP)
        self.addCleanup(send, agent, signal.SIGCONT)
        cluster = self.alice.submit(f"""
            universe = parallel
            executable = job.sh
            arguments = $(Process) $$([size(AllRemoteHosts)])
            output = out.$(Node)
            request_memory = 128
            should_transfer_files = YES
            +ParallelShutdownPolicy = "WAIT_FOR_ALL"
            machine_count = 1
            queue {len(NAMES)}""")
        wait_for(lambda: sum(f"{cluster}.0.1 waits for" in agent_log(node) for node in self.nodes[1:]) == len(NAMES) - 1,
                 "the other nodes to wait for the list")
        return cluster

    def test_nodes_wait_for_a_parent_that_is_late(self) -> None:
        cluster = self.submit_behind_a_stopped_first_node()
        send(daemons(self.nodes[0], "gangway-agent"), signal.SIGCONT)
        job = self.alice.wait_status(cluster, COMPLETED)
        hosts = job["AllRemoteHosts"]
        self.assertEqual((hosts.split(","), job["NumJobStarts"]), (NAMES, 1))
        for rank in range(len(NAMES)):
            self.assertEqual(self.alice.read(f"out.{rank}"), f'{rank} {len(hosts)}\nAllRemoteHosts = "{hosts}"\n')

    def test_a_gang_that_waits_for_its_list_can_be_removed(self) -> None:
        cluster = self.submit_behind_a_stopped_first_node()
        self.alice.gangway("rm", cluster)
        send(daemons(self.nodes[0], "gangway-agent"), signal.SIGCONT)
        self.alice.wait_status(cluster, REMOVED)
        self.assertEqual(self.alice.gangway("run", "-N", len(NAMES), "echo", "ran").stdout, "ran\n" * len(NAMES))

    def test_a_job_is_unconfirmed_while_its_keeper_is_stopped(self) -> None:
        cluster = self.alice.submit(f'executable = /bin/sleep\narguments = 1000\nrequirements = Machine == "{NAMES[1]}"\nqueue')
        wait_for(lambda: daemons(self.nodes[1], "sleep"), "the job to run")
        keeper = daemons(self.nodes[1], "gangway-keeper")
        send(keeper, signal.SIGSTOP)
        try:
            wait_for(lambda: self.alice.job(cluster).get("Unconfirmed"), "the job to be unconfirmed", timeout=60)
        finally:
            send(keeper, signal.SIGCONT)
        wait_for(lambda: not self.alice.job(cluster).get("Unconfirmed"), "the job to be confirmed")
        job = self.alice.job(cluster)
        self.assertEqual((job["JobStatus"], job["NumJobStarts"]), (RUNNING, 1))


if __name__ == "__main__":
    unittest.main()
