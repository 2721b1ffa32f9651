"""`gangway admin check`. Differences are made by losing or adding orders between an agent and its keeper."""

import os
import signal
import unittest

from pool import RUNNING, PoolTest, wait_for
from socket_tap import SocketTap

GATED = "#!/bin/sh\necho $$ >> starts\nuntil [ -e go ]; do sleep 0.05; done\n"
NOTHING_WRONG = {"differences": [], "unanswered": []}


class Check(PoolTest):
    def start(self, nodes):
        self.pool = self.new_pool("--nodes", nodes, "--cpus", 2)
        self.pool.write("gated", GATED)

    def wait_starts(self, count):
        wait_for(lambda: self.pool.read("starts").count("\n") == count, f"start {count}")

    def tap_keeper(self, change):
        """`change` is given each whole frame that the agent sends."""
        pending = bytearray()

        def by_frame(data):
            pending.extend(data)
            passed = b""
            while len(pending) >= (size := 4 + int.from_bytes(pending[:4], "little")):
                passed += change(bytes(pending[:size]))
                del pending[:size]
            return passed

        self.pool.kill("node01")
        tap = SocketTap(self.pool.home / "agents/node01/keeper.sock", to_server=by_frame)
        self.enterContext(tap)
        self.pool.start()
        return tap

    def test_a_busy_pool_raises_no_alarm(self):
        self.start(3)
        self.assertEqual(self.pool.gangway("admin", "check").stdout, "Checked 0 attempts running on 3 nodes: no difference.\n")
        self.pool.submit("executable = gated\nqueue")
        self.wait_starts(1)
        self.pool.submit("executable = /bin/true\nqueue 100000")
        self.pool.submit("universe = parallel\nexecutable = /bin/true\nmachine_count = 2\nslots_per_node = 1\npriority = 1\nqueue")
        for _ in range(100):
            status, findings = self.pool.api("POST", "/v1/check")
            self.assertEqual((status, findings), (200, findings | NOTHING_WRONG | {"nodes": 3}))
            self.assertGreaterEqual(findings["running"], 1)
        self.assertGreater(len(self.pool.json("history")), 5)

    def test_nodes_that_do_not_answer_are_named_with_their_jobs(self):
        self.start(3)
        cluster = self.pool.submit("universe = parallel\nexecutable = gated\nmachine_count = 3\nslots_per_node = 1\nqueue")
        self.wait_starts(3)
        self.pool.kill("node01")
        wait_for(lambda: self.pool.job(cluster).get("Unconfirmed"), "the agent to be missed")
        stopped = self.pool.pid("node02")
        os.kill(stopped, signal.SIGSTOP)
        try:
            said = self.pool.gangway("admin", "check", "--timeout", "3s", status=1).stdout
        finally:
            os.kill(stopped, signal.SIGCONT)
        self.assertEqual(said.splitlines(), [
            f"node01: is not connected; the queue has 1 job there: {cluster}.0",
            f"node02: did not answer; the queue has 1 job there: {cluster}.0",
            "Checked 1 attempt running on 1 node: no difference; 2 nodes could not be checked."])
        self.assertEqual(self.pool.json("admin", "check", status=1)["unanswered"],
                         [{"node": "node01", "connected": False, "jobs": [f"{cluster}.0"]}])
        self.pool.start()
        self.pool.gangway("admin", "check")

    def test_a_job_that_the_keeper_never_started_is_missing(self):
        self.start(1)
        self.tap_keeper(lambda frame: b"" if b"gated" in frame else frame)
        cluster = self.pool.submit("executable = gated\nqueue")
        self.pool.wait_status(cluster, RUNNING)
        found = wait_for(lambda: self.pool.json("admin", "check", status=None)["differences"], "a difference")
        self.assertEqual(found, [{"kind": "missing", "node": "node01", "job": f"{cluster}.0", "attempt": 1}])
        self.assertIn(f"node01: the queue has attempt 1 of job {cluster}.0 here, but it does not run\n",
                      self.pool.gangway("admin", "check", status=1).stdout)
        self.pool.kill("node01")
        self.pool.start()
        wait_for(lambda: self.pool.job(cluster)["NumJobStarts"] == 2, "the agent's restart to requeue it")

    def test_a_job_that_runs_after_its_end_is_stray(self):
        self.start(1)
        launches = []
        tap = self.tap_keeper(lambda frame: (b"gated" in frame and launches.append(frame)) or frame)
        gate = self.pool.write("go", "")
        cluster = self.pool.submit("executable = gated\nqueue")
        self.pool.gangway("wait", cluster)
        # Its answer follows the order to forget the attempt.
        self.pool.gangway("admin", "check")
        gate.unlink()
        tap.inject(launches[0])
        self.wait_starts(2)
        self.assertEqual(self.pool.json("admin", "check", status=1)["differences"],
                         [{"kind": "stray", "node": "node01", "job": f"{cluster}.0", "attempt": 1}])
        self.pool.kill("node01")
        self.pool.start()
        wait_for(lambda: not self.pool.json("admin", "check", status=None)["differences"], "the agent's restart to stop it")

    def test_a_wrong_timeout_is_refused(self):
        self.start(1)
        self.assertIn("at most 600 seconds", self.pool.refusal("admin", "check", "--timeout", "1h"))
        for timeout in 0, -1, "soon", None:
            self.assertEqual(self.pool.api("POST", "/v1/check", {"timeout": timeout})[0], 400)


if __name__ == "__main__":
    unittest.main()
