"""A negotiator whose disk stalls or fills, and the history's retention."""

import contextlib
import shutil
import sqlite3
import subprocess
import time
import unittest

from leaders import linger
from hosts import HOME, HostsTest
from pool import COMPLETED, PATIENCE, PoolTest, wait_for

TRUE = "executable = /bin/true\nqueue\n"
LEASE = 6
SHORT_LEASE = f'[jobs]\nlease = "{LEASE}s"\n'


def rides_out_a_stall(test, pool, stall):
    """`stall` is a context in which nothing can be stored. It lasts longer than a job's lease."""
    ended, running = pool.submit(TRUE, "--wait"), linger(pool, "job")
    pool.write("late.sub", TRUE)
    with stall:
        until = time.monotonic() + LEASE + 3
        late = pool.spawn("submit", "--wait", "late.sub")
        wait_for(lambda: len(pool.json("q")) == 2, "the submit to arrive")
        test.assertEqual([job["ClusterId"] for job in pool.json("history")], [ended])
        pool.run("kill", "-KILL", next(d["pid"] for d in pool.json("pool", "status") if d["name"] == "node01"))
        wait_for(lambda: pool.json("status")[0]["State"] == "Absent", "the agent to be missed")
        pool.gangway("pool", "start")
        wait_for(lambda: pool.json("status") and time.monotonic() > until, "a whole lease to pass")
        test.assertIsNone(late.poll())
    test.assertEqual(late.wait(PATIENCE), 0)
    pool.write("job", "")
    test.assertEqual(pool.wait_status(running, COMPLETED)["NumJobStarts"], 1)


class Storage(PoolTest):
    def test_commits_that_block_cost_no_job(self):
        pool = self.new_pool("--cpus", "2", config=SHORT_LEASE)

        @contextlib.contextmanager
        def locked():
            with contextlib.closing(sqlite3.connect(pool.home / "negotiator" / "queue.db", timeout=PATIENCE)) as store:
                store.execute("BEGIN IMMEDIATE")
                yield

        rides_out_a_stall(self, pool, locked())

    def test_old_history_goes_with_its_clusters_but_not_from_under_queued_jobs(self):
        pool = self.new_pool("--cpus", "2", config='[history]\nmax_age = "2s"\n')
        partly = pool.submit("executable = /bin/true\nqueue\nhold = true\nqueue")
        pool.wait_status(f"{partly}.0", COMPLETED)
        wholly = pool.submit(TRUE)
        wait_for(lambda: pool.api("GET", f"/v1/jobs/{wholly}.0")[0] == 404, "the history to be pruned")
        self.assertEqual([job["ClusterId"] for job in pool.json("history")], [partly])
        pool.refusal("wait", wholly)
        self.assertGreater(pool.submit(TRUE), wholly)


class RealDisks(HostsTest):
    """The negotiator's directory is a file system of the test's own, which only its host sees."""

    DISK = HOME / "negotiator"

    def test_a_full_disk_refuses_submits_and_recovers(self):
        host = self.new_network().host("small")
        host.script(f"mkdir {self.DISK}; mount -t tmpfs -o size=16m,mode=700 none {self.DISK}")
        pool = host.root
        pool.gangway("pool", "start", "--cpus", 2)
        running = linger(pool, "job")
        host.script(f"! cat /dev/zero > {self.DISK}/filler")
        self.assertRegex(pool.refusal("submit", pool.write("new.sub", TRUE).name), "is full.*free some space")
        pool.write("job", "")
        self.assertEqual(len(pool.json("status")), 1)
        host.script(f"rm {self.DISK}/filler")
        self.assertEqual(pool.wait_status(running, COMPLETED)["NumJobStarts"], 1)
        self.assertEqual(pool.submit(TRUE, "--wait"), running + 1)

    def test_a_negotiator_that_starts_on_a_full_disk_takes_its_agents(self):
        host = self.new_network().host("small")
        host.script(f"mkdir {self.DISK}; mount -t tmpfs -o size=16m,mode=700 none {self.DISK}")
        pool = host.root
        pool.gangway("pool", "start", "--cpus", 2)
        running = linger(pool, "job")

        def negotiator():
            return next(d["pid"] for d in pool.json("pool", "status") if d["role"] == "negotiator")

        pool.run("kill", negotiator())
        wait_for(lambda: negotiator() is None, "the negotiator to stop")
        host.script(f"! cat /dev/zero > {self.DISK}/filler")
        pool.gangway("pool", "start")
        self.assertEqual([node["State"] for node in pool.json("status")], ["Claimed"])
        pool.write("job", "")
        host.script(f"rm {self.DISK}/filler")
        self.assertEqual(pool.wait_status(running, COMPLETED)["NumJobStarts"], 1)

    def test_a_frozen_disk_costs_no_job(self):
        if not (shutil.which("mkfs.ext4") and shutil.which("fsfreeze")):
            self.skipTest("mkfs.ext4 or fsfreeze is not installed")
        host = self.new_network().host("slow")
        host.script(f"mkdir {self.DISK}; truncate -s 64M /tmp/disk; mkfs.ext4 -q /tmp/disk")
        if subprocess.run([*host.enter, "mount", "-o", "loop", "/tmp/disk", self.DISK], capture_output=True).returncode:
            self.skipTest("this machine mounts no loop devices")
        pool = host.root
        pool.gangway("pool", "start", "--cpus", 2, "--config", pool.write("pool.toml", SHORT_LEASE).name)

        @contextlib.contextmanager
        def frozen():
            # It thaws also if this process is killed.
            script = f"mountpoint -q {self.DISK} && fsfreeze -f {self.DISK} && {{ echo; cat; fsfreeze -u {self.DISK}; }}"
            with subprocess.Popen([*host.enter, "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                  start_new_session=True) as freezer:
                self.assertEqual(freezer.stdout.readline(), b"\n")
                yield

        rides_out_a_stall(self, pool, frozen())


if __name__ == "__main__":
    unittest.main()
