"""The short form of the chaos run, and proof that its check can fail."""

import os
import shutil
import signal
import subprocess
import unittest

from chaos_hosts import daemons, send
from chaos_jobs import BACKLOG, WORK, Submit, Workload
from chaos_run import run_chaos
from hosts import DRIVE, HostsTest
from pool import COMPLETED, wait_for


class Chaos(HostsTest):
    def survive(self, failover):
        if not os.path.exists("/dev/loop-control"):
            self.skipTest("needs loop devices")
        story = []
        result = run_chaos(12, failover, seed=1, tell=story.append)
        self.assertEqual(result.broken, [], story)
        self.assertGreaterEqual(result.jobs, BACKLOG, story)
        self.assertGreater(result.mpi_gangs, 0, story)

    def test_no_promise_is_broken_on_sqlite(self):
        self.survive(failover=False)

    @unittest.skipUnless(shutil.which("etcd"), "needs etcd")
    def test_no_promise_is_broken_on_etcd(self):
        self.survive(failover=True)

    def test_a_new_keeper_spares_the_jobs_of_another_host_with_the_same_paths(self):
        nodes = []
        for network in self.new_network(), self.new_network():
            alice = network.manager().user("alice", DRIVE)
            nodes.append(network.join("n1", "--cpus", 1))
            alice.submit("executable = /bin/sleep\narguments = 600\nqueue")
        jobs = [wait_for(lambda: daemons(node, "sleep"), "a job to start") for node in nodes]
        send(daemons(nodes[0], "gangway-keeper"), signal.SIGKILL)
        wait_for(lambda: daemons(nodes[0], "sleep") not in ([], jobs[0]), "the next attempt")
        self.assertEqual(daemons(nodes[1], "sleep"), jobs[1])

    def test_the_check_sees_attempts_that_overlap_and_a_wrong_history(self):
        work = Workload(self.new_network().host("login"), seed=0)
        first = work.alice.words("env", "GANGWAY_ATTEMPT=1.0.1", WORK / "job", WORK, "nothing", 600, "plain")
        with subprocess.Popen(first, env=work.alice.env, stdout=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                wait_for(lambda: work.journal().starts, "the first attempt")
                self.assertTrue(work.has_process("1.0"))
                work.alice.run(WORK / "job", WORK, "nothing", 0, "plain", env={"GANGWAY_ATTEMPT": "1.0.2"}, status=2)
                wait_for(work.overlaps, "the first attempt's next beat")
            finally:
                os.killpg(process.pid, signal.SIGKILL)
        work.submits = [Submit(tag=0, jobs=1, ranks=1, cluster=1), Submit(tag=1, jobs=1, ranks=1, cluster=2)]
        end = {"ClusterId": 1, "ProcId": 0, "Tag": 0, "JobStatus": COMPLETED, "ExitCode": 1}
        broken = "\n".join(work.broken_promises([end, end]))
        for fault in ("attempt 1.0.1 ran after 1.0.2 had started", "the history has ['1.0', '1.0']",
                      "['2.0'], and the history has []", "its last attempt was 2, and its end is 1", "its log has 0 submit",
                      "the result of its rank 0 is '1.0.2 missing 0"):
            self.assertIn(fault, broken)


if __name__ == "__main__":
    unittest.main()
