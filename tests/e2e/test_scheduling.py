"""The scheduler on real daemons: nodes that free themselves, eviction, backfill, and the commands around them."""

import json
import time
import unittest

from pool import IDLE, RUNNING, PoolTest, wait_for

# Runs until the file named by its argument exists.
GATED = """
    #!/bin/sh
    while [ ! -e "$1" ]; do sleep 0.05; done
"""


def jobs(user, count, memory="128M", more=""):
    """Job 12.3 ends when the file end.12.3 is made."""
    return (f"executable = gated\narguments = end.$(Cluster).$(Process)\naccounting_group_user = {user}\n"
            f"request_memory = {memory}\n{more}\nqueue {count}")


def running(pool, cluster):
    """Each running job's node, by its process number."""
    return {ad["ProcId"]: ad["RemoteHost"] for ad in pool.json("q", cluster) if ad["JobStatus"] == RUNNING}


def end(pool, cluster, procs):
    for proc in procs:
        pool.write(f"end.{cluster}.{proc}", "")
    pool.gangway("wait", *(f"{cluster}.{proc}" for proc in procs))


class SmallAndLargeJobs(PoolTest):
    """Four nodes of 4 cores and 8 GiB. A has jobs of 1 GiB without end, and B comes with three of 6 GiB."""

    def begin(self, config=None):
        pool = self.new_pool("--nodes", 4, "--cpus", 4, "--memory", "8G", config=config)
        pool.write("gated", GATED)
        small = pool.submit(jobs("A", 200, "1G"))
        wait_for(lambda: len(running(pool, small)) == 16, "A to fill the pool")
        return pool, small, pool.submit(jobs("B", 3, "6G"))

    def test_nodes_drain_for_b_and_go_back_to_a(self):
        pool, small, large = self.begin()
        why = pool.json("why", large)
        self.assertEqual(why["cause"], "reserved")
        self.assertIn("being freed for it; estimated start", why["summary"])

        # One job length passes, a job at a time.
        for proc in range(16):
            end(pool, small, [proc])
        wait_for(lambda: len(running(pool, large)) == 3, "B to get its share")
        wait_for(lambda: len(running(pool, small)) == 10, "small jobs to fill the rest")
        small_nodes = list(running(pool, small).values())
        self.assertEqual([small_nodes.count(node) for node in running(pool, large).values()], [2, 2, 2])

        end(pool, large, range(3))
        wait_for(lambda: len(running(pool, small)) == 16, "A to get the pool back")
        self.assertEqual({ad["NumJobStarts"] for ad in pool.json("history")}, {1})
        log = (pool.home / "negotiator" / "decisions.log").read_text()
        self.assertRegex(log, rf"reserve node\S+ for {large}\.0 and \d more of B")
        self.assertRegex(log, rf"match {large}\.2 of B")

    def test_eviction_makes_room_at_once_and_requeues(self):
        pool, small, large = self.begin("[scheduling]\nmake_room = 'evict'")
        wait_for(lambda: len(running(pool, large)) == 3 and len(running(pool, small)) == 10, "B to get its share")
        requeued = [ad for ad in pool.json("q", small) if ad["JobStatus"] == IDLE and ad.get("NumJobStarts")]
        self.assertEqual(len(requeued), 6)


class Commands(PoolTest):
    POOL = ["--nodes", "2", "--cpus", "1"]

    def setUp(self):
        super().setUp()
        self.pool.write("gated", GATED)
        self.addCleanup(self.pool.gangway, "resume", "--all")

    def test_a_short_job_backfills_before_a_gang_and_a_long_one_does_not(self):
        pool = self.pool
        first = pool.submit(jobs("ana", 1, more="allowed_execute_duration = 3600"))
        gang = pool.submit("universe = parallel\nexecutable = /bin/true\nmachine_count = 2\naccounting_group_user = ana\nqueue")
        long = pool.submit(jobs("ana", 1, more="+MaxRuntime = 7200"))
        pool.gangway("run", "--time", "1m", "--", "true")
        self.assertIn(f"kept for job {gang}.0", pool.gangway("why", long).stdout)
        end(pool, first, [0])
        pool.gangway("wait", gang)

    def test_an_impossible_job_is_explained_at_submit_and_blocks_no_one(self):
        pool = self.pool
        pool.write("both.sub", 'executable = /bin/true\nrequirements = Machine == "node01" && Machine == "node02"\nqueue')
        submitted = pool.gangway("submit", "--terse", "both.sub")
        for text in submitted.stderr, pool.gangway("why", submitted.stdout.strip()).stdout:
            self.assertIn("is impossible", text)
            self.assertIn("machine_count = 2", text)
        pool.gangway("run", "-N", 2, "--", "true")

    def test_why_also_answers_for_jobs_that_do_not_wait(self):
        pool = self.pool
        job = pool.submit(jobs("ana", 1))
        pool.wait_status(job, RUNNING)
        self.assertIn("is running on node0", pool.gangway("why", job).stdout)
        end(pool, job, [0])
        self.assertEqual(pool.json("why", job)["cause"], "ended")
        held = pool.submit(jobs("ana", 1, more="hold = true"))
        self.assertIn(f"gangway release {held}.0", pool.gangway("why", held).stdout)
        self.assertIn("99999", pool.refusal("why", 99999))

    def test_drained_nodes_get_no_job_until_resumed(self):
        pool = self.pool
        self.assertIn('did you mean "node01"', pool.refusal("drain", "node02", "nod01"))
        self.assertEqual(pool.json("drain"), [])
        pool.gangway("drain", "node[01-02]", "--reason", "new disks")
        job = pool.submit("executable = /bin/true\nqueue")
        self.assertIn("drained by an admin (new disks)", pool.gangway("why", job).stdout)
        pool.gangway("resume", "node02")
        pool.gangway("wait", job)
        self.assertEqual(pool.job(job)["LastRemoteHost"], "node02")

    def test_only_jobs_that_end_in_time_start_before_a_window(self):
        pool = self.pool
        self.assertIn("is not a time", pool.refusal("drain", "--all", "--at", "2099-02-30 08:00"))
        pool.gangway("drain", "--all", "--at", time.strftime("%Y-%m-%d %H:%M", time.localtime(time.time() + 7200)), "--for", "2h")
        self.assertEqual({drain["end"] - drain["start"] for drain in pool.json("drain")}, {7200})
        long = pool.submit(jobs("ana", 1, more="+MaxRuntime = 36000"))
        pool.gangway("run", "--time", "1m", "--", "true")
        self.assertIn("due for maintenance", pool.gangway("why", long).stdout)

    def test_factors_and_drains_survive_a_killed_negotiator(self):
        pool = self.pool
        self.assertIn("a factor is a number from", pool.refusal("userprio", "cy", "--factor", "0"))
        pool.gangway("userprio", "cy", "--factor", "2.5")
        pool.gangway("drain", "node01")
        pool.kill("negotiator")
        pool.start()
        self.assertEqual([user["PriorityFactor"] for user in pool.json("userprio", "cy")], [2.5])
        self.assertEqual([drain["node"] for drain in pool.json("drain")], ["node01"])
        self.assertRegex(pool.gangway("userprio").stdout, r"cy +- +1\.25 +0\.50 +2\.5")

    def test_the_pools_history_can_be_simulated(self):
        pool = self.pool
        cluster = pool.submit("executable = /bin/true\naccounting_group_user = dan\nqueue 3")
        pool.gangway("wait", cluster)
        trace = pool.gangway("history", cluster, "--swf").stdout
        summary = json.loads(pool.gangway("simulate", "-", "--json", input=trace).stdout)
        self.assertEqual((summary["jobs"], summary["nodes"], summary["by_user"][0]["user"]), (3, 2, "dan"))
        for options in ["--limits", "50"], ["--hide-limits"]:
            self.assertRegex(pool.gangway("simulate", "-", *options, input=trace).stdout, r"PREDICTED RANGE.*\nall +3 ")
        self.assertIn("--limits is a percentage", pool.refusal("simulate", "-", "--limits", "101"))
        pool.write("cut.swf", trace + "4 0 0 10\n")
        self.assertIn(f"cut.swf:{len(trace.splitlines()) + 1}: malformed line", pool.refusal("simulate", "cut.swf"))


if __name__ == "__main__":
    unittest.main()
