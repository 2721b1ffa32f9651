"""Inputs that a sweep's jobs or a gang's nodes have in common, by the bytes that leave each host of a joined pool."""

import hashlib
import os
import random
import signal
import unittest

from hosts import DRIVE, HOME, Host, HostsTest, Login
from pool import wait_for

SIZE = 4 << 20
NODES = ["n1", "n2", "n3", "n4"]
GANG = f'universe = parallel\nmachine_count = {len(NODES)}\nslots_per_node = 1\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"\n'


class SharedInputs(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network()
        cls.manager = network.manager()
        prolog = network.scratch / "drive" / "prolog"
        prolog.write_text("#!/bin/sh\nwhile [ -e /var/tmp/closed ]; do sleep 0.05; done\n")
        prolog.chmod(0o755)
        cls.nodes = [network.join(name, "--cpus", 2, host_config=f'health.prolog = "{DRIVE}/prolog"') for name in NODES]
        cls.alice = cls.manager.user("alice")

    def write_input(self, seed: int) -> str:
        """In place, and gives the checksum."""
        contents = random.Random(seed).randbytes(SIZE)
        path = self.alice.work / "input"
        if not path.exists():
            self.alice.write("input", "").chmod(0o600)
        with open(path, "r+b") as file:
            file.write(contents)
        return hashlib.md5(contents).hexdigest()

    def submit(self, user: Login, commands: str, script: str = "md5sum < input; echo spoilt > input") -> int:
        user.write("job", f"#!/bin/sh\n{script}\n")
        return user.submit('executable = job\ntransfer_input_files = input\ntransfer_output_files = ""\n'
                           f"output = sum.$(Cluster).$(Process)\n{commands}")

    def sums(self, cluster: int, jobs: int = 1) -> list[str]:
        self.alice.gangway("wait", cluster)
        return [line.split()[0] for job in range(jobs) for line in self.alice.read(f"sum.{cluster}.{job}").splitlines()]

    def copies_since(self, before: int) -> int:
        """Rounded down, since all else that the submit host sends comes to far less than one."""
        return (self.manager.bytes_sent() - before) // SIZE

    def test_a_sweep_gets_it_once_for_each_node_and_no_job_spoils_anothers(self) -> None:
        if self.alice.run("stat", "--file-system", "--format=%T", ".").stdout == "tmpfs\n":
            self.skipTest("the temporary directory is in memory, of which a sweep keeps nothing")
        checksum, before = self.write_input(1), self.manager.bytes_sent()
        cluster = self.submit(self.alice, 'requirements = Machine == "n1" || Machine == "n2"\nqueue 10')
        self.assertEqual(self.sums(cluster, 10), [checksum] * 10)
        self.assertIn(self.copies_since(before), (1, 2))

    def test_a_gang_gets_it_once_and_its_nodes_pass_it_on(self) -> None:
        checksum, before = self.write_input(2), self.manager.bytes_sent()
        by_nodes = [node.bytes_sent() for node in self.nodes]
        self.assertEqual(self.sums(self.submit(self.alice, GANG + "queue")), [checksum] * len(NODES))
        self.assertEqual(self.copies_since(before), 1)
        self.assertEqual(sorted((node.bytes_sent() - sent) // SIZE for node, sent in zip(self.nodes, by_nodes)), [0, 0, 1, 2])

    def test_each_job_of_a_sweep_gets_the_file_as_it_is_when_the_job_starts(self) -> None:
        first = self.write_input(3)
        cluster = self.submit(self.alice, 'requirements = Machine == "n1"\nhold = true\nqueue 3')

        def run(job: int) -> str:
            self.alice.gangway("release", f"{cluster}.{job}")
            self.alice.gangway("wait", f"{cluster}.{job}")
            return self.alice.read(f"sum.{cluster}.{job}").split()[0]

        self.assertEqual(run(0), first)
        path = self.alice.work / "input"
        facts = path.stat()
        second = self.write_input(4)
        os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
        self.assertEqual(run(1), second)

        path.chmod(0)
        self.addCleanup(path.chmod, 0o600)
        self.alice.gangway("release", f"{cluster}.2")
        self.assertIn("input: Permission denied", self.alice.refusal("wait", cluster))
        self.alice.gangway("rm", cluster)

    def test_another_user_reaches_no_copy(self) -> None:
        checksum = self.write_input(5)
        self.assertEqual(self.sums(self.submit(self.alice, 'requirements = Machine == "n1"\nqueue 2'), 2), [checksum] * 2)
        node = self.nodes[0]
        # Even root finds it under no name.
        self.assertEqual(node.script(f"find {HOME} /tmp /var/tmp -ignore_readdir_race -size +{SIZE // 2}c"), "")
        bob = self.manager.user("bob")
        bob.write("input", "")
        cluster = self.submit(bob, 'requirements = Machine == "n1"\nhold = true\nqueue 2')
        bob.run("ln", "-sf", "/home/alice/input", "input")
        bob.gangway("release", cluster)
        self.assertIn("input: Permission denied", bob.refusal("wait", cluster))
        bob.gangway("rm", cluster)

    def test_a_node_whose_agent_dies_is_passed_by_and_catches_up(self) -> None:
        checksum = self.write_input(6)
        first, others = self.nodes[0], self.nodes[1:]

        def agent_of(node: Host) -> int:
            return next(pid for pid, words in node.processes().items() if "gangway-agent" in words)

        def has_input(node: Host) -> bool:
            return any(node.path(HOME / "agents").glob(f"*/scratch/{cluster}.0.*/*/.gangway-inputs"))

        # The others' prologs hold them back, so that the first is at the top of the tree.
        for node in others:
            node.path("/var/tmp/closed").touch()
            self.addCleanup(node.path("/var/tmp/closed").unlink, missing_ok=True)
        cluster = self.submit(self.alice, GANG + "queue")
        wait_for(lambda: has_input(first), "the first node's input")
        os.kill(agent_of(first), signal.SIGKILL)
        for node in others:
            node.path("/var/tmp/closed").unlink()
        wait_for(lambda: all(map(has_input, others)), "the other nodes' inputs")
        first.root.gangway("pool", "start")
        self.assertEqual(self.sums(cluster), [checksum] * len(NODES))


if __name__ == "__main__":
    unittest.main()
