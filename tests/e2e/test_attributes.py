"""HTCondor's standard attributes, and who may write which, for an ordinary user of a joined pool."""

import unittest
from typing import Any

from hosts import HostsTest, Login
from pool import HELD, RUNNING, wait_for

REMOVED = 3
SLEEPER = "executable = /bin/sleep\narguments = 600\n"


class Attributes(HostsTest):
    alice: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network()
        manager = network.manager(config='[[nodes]]\nnames = "elsewhere"\nattributes = { Mips = 100 }\n')
        network.join("n1", "--cpus", 2)
        cls.alice = manager.user("alice")

    def tearDown(self) -> None:
        self.alice.empty()

    def refusal(self, text: str) -> str:
        self.alice.write("bad.sub", SLEEPER + text)
        return self.alice.refusal("submit", "bad.sub")

    def test_a_time_limit_that_subtracts_suspensions_fires(self) -> None:
        job = self.alice.submit(SLEEPER + "periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 1\nqueue")
        self.assertIn("periodic_remove", self.alice.wait_status(job, REMOVED)["RemoveReason"])

    def test_an_ended_job_has_what_accounting_reads(self) -> None:
        self.alice.write("input", "x" * (3 << 20))
        self.alice.write("job", "#!/bin/sh\ncp input copy\ngrep -c ^NumCkpts $_CONDOR_JOB_AD\nsleep 1\n")
        cluster = self.alice.submit("executable = job\ntransfer_input_files = input\noutput = out\nrequest_cpus = 2\nhold = true\nqueue")
        queued = self.alice.job(cluster)
        self.assertEqual([queued[name] for name in ("ExecutableSize", "ImageSize", "DiskUsage", "TransferInputSizeMB", "CommittedTime")],
                         [1, 1, 3073, 4, 0])
        self.alice.gangway("release", cluster)
        self.alice.gangway("wait", cluster)
        job = self.alice.job(cluster)
        self.assertEqual(self.alice.read("out"), "1\n")
        self.assertEqual(job["GlobalJobId"], f"manager#{cluster}.0#{job['QDate']}")
        self.assertEqual((job["User"], job["CpusProvisioned"], job["NumJobMatches"]), ("alice@manager", 2, 1))
        self.assertTrue(6 << 10 <= job["DiskUsage"] < 7 << 10, job["DiskUsage"])
        self.assertEqual((job["ResidentSetSize"], job["ImageSize"]), (job["MemoryUsage"] * 1024,) * 2)
        self.assertAlmostEqual(job["CommittedTime"], job["RemoteWallClockTime"], delta=0.501)
        self.assertTrue(2 * job["RunSeconds"] - 0.01 <= job["CommittedSlotTime"] <= 2 * job["RemoteWallClockTime"] + 0.01)
        self.assertTrue(job["JobCurrentStartDate"] <= job["JobCurrentStartExecutingDate"] < job["CompletionDate"])

    def test_a_policy_sees_the_disk_that_a_running_job_fills(self) -> None:
        self.alice.write("job", "#!/bin/sh\nhead -c 8M /dev/urandom > $TMPDIR/data\nsleep 600\n")
        job = self.alice.submit("executable = job\nrequest_disk = 4M\nperiodic_hold = DiskUsage > RequestDisk\nqueue")
        self.alice.wait_status(job, HELD)
        wait_for(lambda: self.alice.job(job)["DiskUsage"] >= 8 << 10, "its size to be shown")

    def test_an_attribute_that_cannot_be_given_is_refused(self) -> None:
        self.assertIn("BlockWrites in its expression PeriodicHold", self.refusal("periodic_hold = BlockWrites > 5\nqueue"))
        self.assertIn("[[nodes]]", self.refusal("rank = $(Item)\nqueue in (Memory, KFlops)"))
        job = self.alice.submit(SLEEPER + "hold = true\nrank = Mips\n+NumPids = 0\nperiodic_remove = NumPids > 5\nqueue")
        self.assertIn("LoadAvg", self.alice.refusal("edit", job, "Requirements=LoadAvg < 1"))
        self.alice.gangway("edit", job, "PeriodicRemove=NumPids > 6")

    def test_files_are_edited_only_between_attempts(self) -> None:
        job = self.alice.submit(SLEEPER + "queue")
        self.alice.wait_status(job, RUNNING)
        self.assertIn("hold it first", self.alice.refusal("edit", job, 'Out="other"'))
        self.assertIn("kept by the queue", self.alice.refusal("edit", job, "CommittedTime=5"))
        self.alice.gangway("hold", job)
        self.alice.gangway("edit", job, 'Out="other"')

    def test_an_edit_that_misses_part_of_a_sweep_fails(self) -> None:
        cluster = self.alice.submit(SLEEPER + "queue\nhold = true\nqueue 2")
        self.alice.wait_status(f"{cluster}.0", RUNNING)
        for jobs in [cluster], ["--constraint", f"ClusterId == {cluster}"]:
            answer = self.alice.json("edit", *jobs, 'Out="other"', status=1)
            self.assertEqual(answer, {"changed": 2, "problems": [
                f"1 job could not be edited: job {cluster}.0 is running, and its attempt uses Out; hold it first"]})

    def test_a_job_that_had_no_retries_can_be_given_some(self) -> None:
        job = self.alice.submit("executable = /bin/false\nhold = true\nqueue")
        self.alice.gangway("edit", job, "max_retries=2")
        self.alice.gangway("release", job)
        self.alice.gangway("wait", job, status=1)
        self.assertEqual(self.alice.job(job)["NumJobStarts"], 3)

    def test_a_job_that_wants_no_network_does_not_get_one(self) -> None:
        for line in "want_job_networking = False", "docker_network_type = none":
            self.alice.write("alone.sub", f"executable = /bin/true\n{line}\nqueue")
            self.assertIn("cannot be cut off", self.alice.refusal("submit", "alone.sub"))

    def test_a_submit_cannot_steer_the_choice_to_transfer(self) -> None:
        common: dict[str, Any] = {"Cmd": "/bin/pwd", "Iwd": str(self.alice.directory), "Out": "pwd", "ShouldTransferFiles": "IF_NEEDED",
                                  "FileSystemDomain": "n1", "NeedsSubmitHost": False}
        status, answer = self.alice.api("POST", "/v1/clusters", {"cluster": {"rows": 1, "common": common}})
        self.assertEqual(status, 200, answer)
        self.alice.gangway("wait", answer["cluster"])
        job = self.alice.job(answer["cluster"])
        self.assertEqual((job["InPlace"], job["FileSystemDomain"]), (False, "manager"))

    def test_a_node_has_the_standard_totals(self) -> None:
        node, = self.alice.json("status")
        self.assertEqual([node[name] for name in ("TargetType", "Requirements", "TotalSlots", "SlotWeight", "TotalSlotDisk")],
                         ["Job", True, 1, 2, node["TotalDisk"]])


if __name__ == "__main__":
    unittest.main()
