"""gangway run into a reader that takes nothing for a while, as a pager does."""

import hashlib
import os
import subprocess
import unittest
from pathlib import Path

from hosts import HOME, HostsTest
from pool import COMPLETED, PoolTest, Session, wait_for

MIB = 1 << 20
SPOOL = 16 * MIB
# About 100 MiB, in lines that all differ.
COUNT = ["seq", "-f", "%0100.0f", "1000000"]


def on_disk(directory: Path) -> int:
    """A file with two names counts once."""
    facts = [file.stat() for file in directory.rglob("*") if file.is_file()]
    return sum({one.st_ino: one.st_blocks * 512 for one in facts}.values())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def stalled(user: Session, places: list[Path], *options: object) -> subprocess.Popen[str]:
    """A run whose output has filled the spools in all of `places`."""
    child = user.spawn("run", *options, "--", *COUNT)
    wait_for(lambda: all(on_disk(place) >= SPOOL for place in places), "the spools to fill")
    return child


class Checks(unittest.TestCase):
    def read_slowly(self, child: subprocess.Popen[str], places: list[Path]) -> None:
        """Asserts that no spool outgrows its bound, and that no byte is lost."""
        assert child.stdout
        taken = [os.read(child.stdout.fileno(), 1)]
        # While more is to come than the spools hold, the job has not ended.
        while sum(map(len, taken)) < 40 * MIB:
            taken += [os.read(child.stdout.fileno(), MIB) for _ in range(16)]
            self.assertTrue(taken[-1])
            self.assertLess(max(map(on_disk, places)), SPOOL + 3 * MIB)
        while taken[-1]:
            taken.append(os.read(child.stdout.fileno(), MIB))
        self.assertEqual((digest(b"".join(taken)), child.wait()), (digest(subprocess.check_output(COUNT)), 0))


class LocalPool(PoolTest, Checks):
    POOL = ["--nodes", 1, "--cpus", 1]

    def test_a_gang_waits_for_its_reader(self) -> None:
        places = [self.pool.home / "streams"]
        self.read_slowly(stalled(self.pool, places, "-n", 1), places)

    def test_a_gang_does_not_wait_for_a_reader_that_was_killed(self) -> None:
        pool = self.new_pool("--nodes", 1, "--cpus", 1)
        stalled(pool, [pool.home / "streams"], "-n", 1).kill()
        pool.wait_status(1, COMPLETED)
        self.assertLess(on_disk(pool.home / "streams"), SPOOL + 3 * MIB)


class JoinedPool(HostsTest, Checks):
    def setUp(self) -> None:
        network = self.new_network()
        self.manager = network.manager()
        self.node = network.join("node1", "--cpus", 1)
        self.alice = self.manager.user("alice")
        self.places = [self.manager.path("/tmp"), self.node.path(HOME / "agents/node1/scratch")]

    def test_a_job_waits_for_its_reader_also_across_restarts_of_both_agents(self) -> None:
        child = stalled(self.alice, self.places)
        for host in self.node, self.manager:
            agent, = (pid for pid, words in host.processes().items() if "gangway-agent" in words)
            host.root.run("sh", "-c", f"kill {agent}")
            wait_for(lambda host=host, agent=agent: agent not in host.processes(), "the agent to end")
            host.root.gangway("pool", "start")
        self.read_slowly(child, self.places)

    def test_a_job_does_not_wait_for_a_reader_that_was_killed(self) -> None:
        stalled(self.alice, self.places).kill()
        self.alice.wait_status(1, COMPLETED)
        self.assertLess(on_disk(self.places[0]), 2 * SPOOL + 3 * MIB)

    def test_a_user_can_write_nowhere_in_a_hosts_home_not_even_among_undelivered_outputs(self) -> None:
        self.alice.write("job.sh", "#!/bin/sh\necho result > result\n")
        (self.alice.work / "result").mkdir()
        cluster = self.alice.submit("executable = job.sh\nshould_transfer_files = YES\nqueue")
        self.alice.gangway("wait", cluster, status=1)
        self.assertNotEqual(os.listdir(self.places[1]), [])
        for host in self.manager, self.node:
            paths = host.root.run("find", HOME, "-type", "d", "-o", "-type", "f").stdout
            writable = host.user("alice").run("sh", "-c", 'while read p; do [ ! -w "$p" ] || echo "$p"; done', input=paths)
            self.assertEqual(writable.stdout, "")
        (self.alice.work / "result").rmdir()
        self.alice.gangway("release", cluster)
        self.assertEqual((self.alice.wait_status(cluster, COMPLETED)["NumJobStarts"], self.alice.read("result")), (1, "result\n"))


if __name__ == "__main__":
    unittest.main()
