"""A submit file's job policy, and the event log that tells of it."""

import json
import re
import time
import unittest

import htcondor
from pool import COMPLETED, REMOVED, PoolTest

# Fails with status 9 until its third try.
FLAKY = """
    #!/bin/sh
    echo try >> "tries$1"
    [ "$(wc -l < "tries$1")" -ge 3 ] || exit 9
"""

READ_LOG = """
import json, sys
import htcondor2
for event in htcondor2.JobEventLog(sys.argv[1]).events(stop_after=0):
    keys = ("ReturnValue", "TerminatedBySignal", "HoldReasonCode", "Node")
    print(json.dumps([event.cluster, event.type.name, *(event[key] for key in keys if event.get(key, -1) != -1)]))
"""


class JobPolicy(PoolTest):
    POOL = ["--nodes", "2", "--cpus", "2"]

    def events(self):
        return [int(number) for number in re.findall(r"^(\d{3}) \(", self.pool.read("log"), re.MULTILINE)]

    def test_retries_end_with_success_the_limit_or_retry_until(self):
        self.pool.write("flaky", FLAKY)
        for name, (policy, starts, code) in enumerate([("max_retries = 5", 3, 0), ("max_retries = 1", 2, 9),
                                                       ("retry_until = 9", 1, 9)]):
            cluster = self.pool.submit(f"executable = flaky\narguments = {name}\n{policy}\nqueue")
            self.assertEqual(self.pool.gangway("wait", cluster, status=None).returncode == 0, code == 0)
            job = self.pool.job(cluster)
            self.assertEqual((job["NumJobStarts"], job["ExitCode"]), (starts, code), policy)

    def test_a_job_is_held_on_exit_and_released_until_it_succeeds(self):
        self.pool.write("flaky", FLAKY)
        self.pool.gangway("wait", self.pool.submit(
            "executable = flaky\nlog = log\non_exit_hold = ExitCode != 0\nperiodic_release = HoldReasonCode == 3\nqueue"))
        self.assertEqual(self.events(), [0, 1, 12, 13, 1, 12, 13, 1, 5])

    def test_periodic_remove_and_a_time_limit_end_running_jobs(self):
        sleeper = "executable = /bin/sleep\narguments = 1000\n"
        removed = self.pool.submit(sleeper + "periodic_remove = JobStatus == 2 && time() - EnteredCurrentStatus > 0\nqueue")
        limited = self.pool.submit(sleeper + "allowed_execute_duration = 1\nqueue")
        self.assertIn("periodic_remove", self.pool.wait_status(removed, REMOVED)["RemoveReason"])
        self.assertIn("allowed_execute_duration", self.pool.refusal("wait", limited))
        self.assertEqual(self.pool.job(limited)["HoldReasonCode"], 47)

    def test_a_deferred_job_does_not_start_early(self):
        due = int(time.time()) + 2
        cluster = self.pool.submit(f"executable = /bin/true\ndeferral_time = {due}\ndeferral_window = 600\nqueue")
        self.assertGreaterEqual(self.pool.wait_status(cluster, COMPLETED)["JobCurrentStartDate"], due)

    def test_max_materialize_keeps_jobs_from_overlapping(self):
        self.pool.write("alone", "#!/bin/sh\nmkdir busy && sleep 0.05 && rmdir busy\n")
        self.pool.gangway("wait", self.pool.submit("executable = alone\nmax_materialize = 1\nqueue 5"))

    def test_a_reason_cannot_forge_an_event_and_each_job_may_have_its_own_log(self):
        cluster = self.pool.submit("executable = /bin/true\nlog = log$(Process)\nhold = true\nqueue 2")
        self.pool.api("POST", "/v1/jobs/remove", {"ids": [str(cluster)], "reason": "x\n...\n005 (1.0.0) forged"})
        self.pool.refusal("wait", cluster)
        for proc in range(2):
            self.assertEqual(re.findall(r"^(\d{3}) \(\d+\.(\d+)", self.pool.read(f"log{proc}"), re.MULTILINE),
                             [("000", f"00{proc}"), ("009", f"00{proc}")])

    def test_htcondors_own_readers_accept_every_kind_of_event(self):
        python = htcondor.tool("python")
        pool = self.pool
        pool.write("flaky", FLAKY)
        pool.write("crash", "#!/bin/sh\nkill -9 $$\n")
        retried = pool.submit("executable = flaky\nlog = log\nmax_retries = 1\nqueue")
        crashed = pool.submit("executable = crash\nlog = log\nqueue")
        gang = pool.submit("universe = parallel\nexecutable = /bin/true\nmachine_count = 2\nlog = log\n"
                           '+ParallelShutdownPolicy = "WAIT_FOR_ALL"\nqueue')
        handled = pool.submit("executable = /bin/true\nlog = log\nrequirements = false\nqueue")
        for verb in ("hold", "release", "rm"):
            pool.gangway(verb, handled)
        pool.refusal("wait", retried, crashed, gang, handled)

        no_config = {"CONDOR_CONFIG": "/dev/null"}
        pool.run(htcondor.tool("condor_wait"), "-wait", "60", "log", env=no_config)
        read = pool.run(python, "-c", READ_LOG, "log", env=no_config).stdout
        stories = {}
        for cluster, *event in map(json.loads, read.splitlines()):
            stories.setdefault(cluster, []).append(" ".join(map(str, event)))
        self.assertEqual(stories, {
            retried: ["SUBMIT", "EXECUTE", "JOB_EVICTED", "EXECUTE", "JOB_TERMINATED 9"],
            crashed: ["SUBMIT", "EXECUTE", "JOB_TERMINATED 9"],
            gang: ["SUBMIT", "NODE_EXECUTE 0", "NODE_EXECUTE 1", "EXECUTE", "NODE_TERMINATED 0 0", "NODE_TERMINATED 0 1",
                   "JOB_TERMINATED 0"],
            handled: ["SUBMIT", "JOB_HELD 1", "JOB_RELEASED", "JOB_ABORTED"]})


if __name__ == "__main__":
    unittest.main()
