"""A foreground job that is requeued gives the right answer, or fails."""

import subprocess
import unittest

from hosts import DRIVE, HostsTest
from pool import PoolTest, Session, wait_for


class Requeues(unittest.TestCase):
    """The same stories for each kind of pool. `marks` is a directory that the job and the test both see."""

    user: Session
    marks: Session
    marks_path: str

    def start(self, script: str, *options: object, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[str]:
        """The script's `pause` lasts for ever in the first run, and no time in a later one."""
        (self.marks.work / "paused").unlink(missing_ok=True)
        pause = f"pause() {{ [ -e {self.marks_path}/paused ] || {{ touch {self.marks_path}/paused; sleep 1000; }}; }}"
        return self.user.spawn("run", *options, "--", "sh", "-c", f"{pause}; {script}", stdin=stdin)

    def requeue(self) -> None:
        wait_for((self.marks.work / "paused").exists, "the job to pause")
        self.user.gangway("hold", "--all")
        self.user.gangway("release", "--all")

    def assert_fails(self, run: subprocess.Popen[str], rest: str) -> None:
        output, errors = run.communicate()
        self.assertEqual(output, rest)
        self.assertIn("cannot start over", errors)
        self.assertEqual(run.returncode, 1)
        wait_for(lambda: not self.user.json("q"), "the job to leave the queue")

    def test_fails_once_it_has_read_input(self) -> None:
        for options in [], ["-n", 1]:
            with self.subTest(options):
                run = self.start("read first; pause; cat", *options, stdin=subprocess.PIPE)
                assert run.stdin
                run.stdin.write("one\ntwo\n")
                run.stdin.flush()
                self.requeue()
                self.assert_fails(run, "")

    def test_fails_once_it_has_written_output(self) -> None:
        for options in [], ["-n", 1]:
            with self.subTest(options):
                run = self.start("echo header; pause; echo rest", *options)
                self.requeue()
                self.assert_fails(run, "header\n")

    def test_starts_over_if_it_has_done_neither(self) -> None:
        for options in [], ["-n", 1]:
            with self.subTest(options):
                run = self.start("pause; echo whole", *options)
                self.requeue()
                self.assertEqual((run.communicate()[0], run.returncode), ("whole\n", 0))


class Local(PoolTest, Requeues):
    POOL = ["--nodes", "1", "--cpus", "1"]

    def setUp(self) -> None:
        super().setUp()
        self.user = self.marks = self.pool
        self.marks_path = str(self.pool.work)


class Joined(HostsTest, Requeues):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network()
        manager = network.manager()
        cls.node = network.join("n1", "--cpus", 1)
        cls.user, cls.marks, cls.marks_path = manager.user("alice"), manager.user("alice", DRIVE), str(DRIVE)

    def test_fails_when_its_node_is_stopped(self) -> None:
        run = self.start("echo header; pause; echo rest")
        wait_for((self.marks.work / "paused").exists, "the job to pause")
        self.node.root.gangway("pool", "stop")
        self.node.root.gangway("pool", "start")
        self.assert_fails(run, "header\n")


del Requeues

if __name__ == "__main__":
    unittest.main()
