"""The negotiator and the submit host are killed under running work, and nothing is lost or done twice."""

import os
import resource
import signal
import unittest
from concurrent.futures import ThreadPoolExecutor

from pool import COMPLETED, HELD, RUNNING, PoolTest, wait_for

# Notes each start, and ends with status 3 once it may.
GATED = """
    #!/bin/sh
    echo started >> starts
    until [ -e go ]; do sleep 0.05; done
    echo ended >> ends
    exit 3
"""


class Recovery(PoolTest):
    def test_running_jobs_and_gangs_finish_while_the_negotiator_is_dead(self):
        pool = self.new_pool("--nodes", "2", "--cpus", "2")
        pool.write("gated", GATED)
        single = pool.submit("executable = gated\nlog = log\nqueue")
        gang = pool.submit("universe = parallel\nexecutable = gated\nmachine_count = 2\nslots_per_node = 1\n"
                           '+ParallelShutdownPolicy = "WAIT_FOR_ALL"\nqueue')
        held = pool.submit("executable = gated\nhold = true\nqueue 1000")
        wait_for(lambda: pool.read("starts").count("started") == 3, "the jobs to start")
        waiter = pool.spawn("wait", single, gang)

        pool.kill("negotiator")
        pool.write("go", "")
        wait_for(lambda: pool.read("ends").count("ended") == 3, "the jobs to end")
        pool.start()

        self.assertNotEqual(waiter.wait(timeout=90), 0)
        ended = [(job["ClusterId"], job["JobStatus"], job["ExitCode"], job["NumJobStarts"]) for job in pool.json("history")]
        self.assertCountEqual(ended, [(single, COMPLETED, 3, 1), (gang, COMPLETED, 3, 1)])
        self.assertEqual(pool.read("starts").count("started"), 3)
        self.assertEqual(pool.read("log").count("Job terminated"), 1)
        self.assertEqual([job["JobStatus"] for job in pool.json("q", held)], [HELD] * 1000)

    def test_a_stream_of_submits_survives_repeated_kills(self):
        pool = self.new_pool("--nodes", "2", "--cpus", "2")
        pool.write("note", '#!/bin/sh\necho "$1" >> runs\n')
        pool.write("many.sub", "executable = note\narguments = $(Cluster).$(Process)\nlog = log\nqueue 10\n")
        acknowledged = []

        def submit_many():
            for _ in range(20):
                result = pool.gangway("submit", "--terse", "many.sub", status=None)
                if result.returncode == 0:
                    acknowledged.append(int(result.stdout))

        with ThreadPoolExecutor(1) as threads:
            submitting = threads.submit(submit_many)
            for round, victim in enumerate(["negotiator", "submit", "negotiator", "node01"]):
                wait_for(lambda: len(acknowledged) > 3 * round or submitting.done(), "more submits")
                pool.kill(victim)
                pool.start()
            submitting.result()
        pool.gangway("wait", *acknowledged)

        self.assertEqual(len(acknowledged), 20)
        expected = [f"{cluster}.{proc}" for cluster in acknowledged for proc in range(10)]
        self.assertCountEqual(pool.read("runs").split(), expected)
        self.assertCountEqual([f"{job['ClusterId']}.{job['ProcId']}" for job in pool.json("history")], expected)
        for event in ("Job submitted", "Job executing", "Job terminated"):
            self.assertEqual(pool.read("log").count(event), 200, event)

    def test_the_job_of_a_silent_node_runs_elsewhere_after_its_lease(self):
        pool = self.new_pool("--nodes", "2", "--cpus", "1", config='[jobs]\nlease = "3s"\n')
        pool.write("gated", GATED)
        cluster = pool.submit("executable = gated\nqueue")
        node = pool.wait_status(cluster, RUNNING)["RemoteHost"]
        wait_for(lambda: pool.read("starts"), "the job to start")
        agent = pool.pid(node)
        os.kill(agent, signal.SIGSTOP)
        try:
            wait_for(lambda: pool.read("starts").count("started") == 2, "the second attempt")
            self.assertNotEqual(pool.job(cluster)["RemoteHost"], node)
        finally:
            os.kill(agent, signal.SIGCONT)
        pool.write("go", "")
        self.assertEqual(pool.wait_status(cluster, COMPLETED)["NumJobStarts"], 2)
        self.assertEqual(pool.read("ends"), "ended\n")

    def test_a_store_that_cannot_grow_refuses_work_and_recovers(self):
        pool = self.new_pool("--nodes", "1", "--cpus", "1")
        pool.write("job.sub", "executable = /bin/true\nqueue\n")
        negotiator = pool.pid("negotiator")
        limits = resource.prlimit(negotiator, resource.RLIMIT_FSIZE)
        resource.prlimit(negotiator, resource.RLIMIT_FSIZE, (1, limits[1]))
        try:
            first = pool.spawn("submit", "--wait", "job.sub")
            unreserved = {"cluster": {"id": 99, "rows": 1, "common": {}}}
            wait_for(lambda: pool.api("POST", "/v1/clusters", unreserved)[0] == 507, "the commit to fail")
            self.assertIn("free some space", pool.refusal("submit", "job.sub"))
            self.assertEqual(len(pool.json("status")), 1)
        finally:
            resource.prlimit(negotiator, resource.RLIMIT_FSIZE, limits)
        # It waits for the store, unless a commit of the negotiator's own has failed before it came.
        refused = "no job can be queued now" in first.communicate(timeout=90)[1]
        self.assertEqual(first.returncode, int(refused))
        wait_for(lambda: pool.gangway("submit", "--wait", "job.sub", status=None).returncode == 0, "the store to recover")
        self.assertEqual(len(pool.json("history")), 1 if refused else 2)

    def test_a_damaged_store_stops_the_start_and_is_kept(self):
        pool = self.new_pool("--nodes", "1", "--cpus", "1")
        pool.stop()
        for file in (pool.home / "negotiator").glob("queue.db*"):
            file.unlink()
        store = pool.home / "negotiator" / "queue.db"
        store.write_bytes(b"x" * 8192)
        self.assertIn("queue.db", pool.refusal("pool", "start"))
        self.assertEqual(store.read_bytes(), b"x" * 8192)


if __name__ == "__main__":
    unittest.main()
