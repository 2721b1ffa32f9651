"""Two negotiators on three members of etcd."""

import contextlib
import os
import signal
import sqlite3
import unittest

from leaders import leader, linger, needs_etcd
from pool import COMPLETED, HELD, PATIENCE, RUNNING, PoolTest, wait_for

HA = ["--ha", "--nodes", "2", "--cpus", "2"]
MEMBERS = ["etcd1", "etcd2", "etcd3"]


@needs_etcd
class Failover(PoolTest):
    POOL = HA

    def setUp(self):
        super().setUp()
        self.addCleanup(self.pool.start)

    def test_status_shows_every_daemon_and_one_leader(self):
        leader(self.pool)
        daemons = self.pool.json("pool", "status")
        self.assertEqual(sorted(d["role"] for d in daemons if d["pid"]), ["agent"] * 3 + ["etcd"] * 3 + ["negotiator"] * 2)
        self.assertEqual([d["role"] for d in daemons if d["leader"]], ["negotiator"])
        self.assertRegex(self.pool.gangway("pool", "status").stdout, r"negotiator +standby")

    def test_jobs_and_commands_outlive_the_leader(self):
        pool = self.pool
        ended = pool.submit("executable = /bin/true\nqueue", "--wait")
        held = pool.submit("executable = /bin/true\nhold = true\nqueue 3")
        running = linger(pool, "batch", "log = batch.log")
        waiting, following = pool.spawn("wait", running), pool.spawn("logs", "-f", running)
        foreground = pool.spawn("run", "-N", "2", "./linger", "gang")
        wait_for(lambda: pool.read("gang.starts").count("start") == 2, "the gang to start")
        self.assertEqual(following.stdout.readline(), "before\n")

        dead = leader(pool)
        pool.kill(dead)
        later = pool.submit("executable = /bin/true\nqueue", "--wait")
        self.assertNotEqual(leader(pool), dead)
        self.assertGreater(later, running)
        self.assertEqual(pool.job(ended)["ExitCode"], 0)
        self.assertEqual([job["JobStatus"] for job in pool.json("q", held)], [HELD] * 3)

        pool.write("batch", "")
        pool.write("gang", "")
        self.assertEqual([child.wait(PATIENCE) for child in (waiting, following, foreground)], [0, 0, 0])
        self.assertEqual(following.stdout.read(), "after\n")
        self.assertEqual(sorted(foreground.stdout.read().split()), ["after", "after", "before", "before"])
        self.assertEqual((pool.read("batch.starts"), pool.read("gang.starts")), ("start\n", "start\n" * 2))
        self.assertEqual(pool.read("batch.log").count("Job terminated"), 1)

    def test_a_dag_and_a_retried_parent_outlive_the_leader(self) -> None:
        pool = self.pool
        pool.write("step", '#!/bin/sh\necho $1 >>starts\nwhile [ -e $1.gate ]; do sleep 0.05; done\n[ ! -e $1.bad ]')
        pool.write("step.sub", "executable = step\narguments = $(JOB)\nqueue")
        pool.write("w.dag", "JOB A step.sub\nJOB B step.sub\nJOB C step.sub\nPARENT A CHILD B\nPARENT B CHILD C")
        gate, bad = pool.write("B.gate", ""), pool.write("parent.bad", "")
        parent = pool.submit("executable = step\narguments = parent\nqueue")
        child = pool.submit(f"executable = step\narguments = child\nafter = {parent}\nqueue")
        pool.wait_status(child, HELD)
        dag = pool.gangway("dag", "--terse", "w.dag").stdout.strip()
        wait_for(lambda: "B" in pool.read("starts"), "B to start")

        pool.kill(leader(pool))
        gate.unlink()
        bad.unlink()
        pool.gangway("wait", dag)
        self.assertEqual(pool.job(child)["JobStatus"], HELD)
        pool.gangway("retry", parent)
        pool.gangway("wait", parent, child)
        self.assertEqual(pool.read("starts").split(), ["parent", "A", "B", "C", "parent", "child"])

    def test_a_frozen_leader_is_replaced_and_stands_by_when_it_wakes(self):
        pool = self.pool
        running = linger(pool, "job")
        frozen = leader(pool)
        pid = pool.pid(frozen)
        os.kill(pid, signal.SIGSTOP)
        try:
            successor = leader(pool, other_than=frozen)
            meanwhile = pool.submit("executable = /bin/true\nqueue", "--wait")
        finally:
            os.kill(pid, signal.SIGCONT)
        log = pool.home / frozen / "negotiator.log"
        wait_for(lambda: "standing by" in log.read_text().rpartition("started in epoch")[2], "it to step down")

        pool.kill(successor, signal.SIGTERM)
        self.assertEqual(leader(pool), frozen)
        self.assertEqual(pool.job(meanwhile)["JobStatus"], COMPLETED)
        pool.write("job", "")
        self.assertEqual(pool.wait_status(running, COMPLETED)["NumJobStarts"], 1)

    def test_any_one_member_of_etcd_may_die(self):
        for member in MEMBERS:
            self.pool.kill(member)
            self.pool.submit("executable = /bin/true\nqueue", "--wait")
            self.pool.start()

    def test_without_etcd_answers_are_stale_and_changes_wait(self):
        pool = self.pool
        running = linger(pool, "job")
        pool.submit("executable = /bin/true\nqueue", "--wait")

        def last_batch(name):
            with contextlib.closing(sqlite3.connect(f"file:{pool.home / name}/queue.db?mode=ro", uri=True)) as copy:
                return copy.execute("SELECT batch FROM origin").fetchone()[0]

        # Either negotiator may give the stale answers, and a standby lags by a moment.
        stored = last_batch(leader(pool))
        wait_for(lambda: min(map(last_batch, ("negotiator", "negotiator2"))) >= stored, "the standby to follow")
        for member in MEMBERS[:2]:
            pool.kill(member)
        listing = wait_for(lambda: "etcd does not answer" in (r := pool.gangway("q", "--json", status=None)).stderr and
                           r.returncode == 0 and r, "a stale answer")
        self.assertIn("stale", listing.stderr)
        self.assertEqual([(job["ClusterId"], job["JobStatus"]) for job in pool.json("q", running)], [(running, RUNNING)])
        self.assertEqual(pool.api("POST", "/v1/jobs/hold", {"ids": [str(running)]})[0], 503)

        pool.write("job", "")
        pool.start()
        self.assertEqual(pool.wait_status(running, COMPLETED)["NumJobStarts"], 1)
        self.assertEqual(pool.gangway("q").stderr, "")


@needs_etcd
class TakingUpFailover(PoolTest):
    def test_a_stopped_pool_takes_its_queue_along(self):
        pool = self.new_pool("--cpus", "1")
        held = pool.submit("executable = /bin/true\nhold = true\nqueue")
        self.assertIn("pool stop", pool.refusal("pool", "start", "--ha"))
        pool.stop()
        self.assertIn("etcd-server", pool.refusal("pool", "start", "--ha", env={"PATH": "/nowhere"}))
        self.assertEqual(len(pool.json("pool", "status")), 3)
        pool.gangway("pool", "start", "--ha")
        pool.kill(leader(pool), signal.SIGTERM)
        self.assertEqual(pool.wait_status(held, HELD)["ClusterId"], held)


if __name__ == "__main__":
    unittest.main()
