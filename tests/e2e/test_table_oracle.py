"""The tables of the condor_* commands beside HTCondor's own, for the same ads and event logs."""

import json
import re
import tempfile
import time
import unittest
from pathlib import Path

import htcondor
from pool import BUILD, COMPLETED, HELD, RUNNING, Ad, PoolTest, Session, wait_for

NOW = int(time.time())
JOB = {"MyType": "Job", "Owner": "alice", "QDate": 1772700000, "JobPrio": 0, "Cmd": "/bin/echo", "Arguments": "a b", "JobUniverse": 5,
       "ImageSize": 2048, "RemoteWallClockTime": 0.0, "RemoteUserCpu": 0.0, "EnteredCurrentStatus": 1797700000, "ServerTime": NOW,
       "TotalSubmitProcs": 1, "RequestCpus": 2, "RequestMemory": 128, "CompletionDate": 0}
STARTED = {"JobStatus": 2, "RemoteHost": "slot1@n1", "JobCurrentStartDate": NOW - 50, "ShadowBday": NOW - 50}
JOBS = [JOB | {"ClusterId": cluster, "ProcId": proc} | more for cluster, proc, more in [
    (1, 0, {"JobStatus": 1, "TotalSubmitProcs": 4, "LastRemoteWallClockTime": 7.0, "LastRemoteHost": "slot1@n2"}),
    (1, 1, STARTED | {"TotalSubmitProcs": 4, "MemoryUsage": 123}),
    (1, 3, {"JobStatus": 5, "TotalSubmitProcs": 4, "HoldReason": "why not", "HoldReasonCode": 1, "HoldReasonSubCode": 0}),
    (2, 0, {"JobStatus": 1, "JobBatchName": "twice", "RemoteUserCpu": 31.0}),
    (3, 0, {"JobStatus": 4, "JobBatchName": "twice", "CompletionDate": NOW - 5, "RemoteWallClockTime": 33.0}),
    (12345, 0, {"JobStatus": 3, "Owner": "a-user-with-a-very-long-name", "JobDescription": "described"}),
    (12346, 0, STARTED | {"JobUniverse": 11, "JobBatchName": "a name with blanks", "MemoryUsage": 123456})]]
NODE = {"MyType": "Machine", "OpSys": "LINUX", "Arch": "X86_64", "OpSysAndVer": "Debian12", "State": "Unclaimed", "Activity": "Idle",
        "Cpus": 4, "TotalCpus": 4, "TotalSlotCpus": 4, "Memory": 4096, "TotalSlotMemory": 4096, "TotalSlotGPUs": 0, "Disk": 100,
        "PartitionableSlot": True, "SlotType": "Partitionable", "NumDynamicSlots": 0, "CondorLoadAvg": 0.0, "TotalLoadAvg": 0.0,
        "EnteredCurrentActivity": NOW - 30, "MyCurrentTime": NOW, "LastHeardFrom": NOW, "RecentJobStarts": 0}
NODES = [NODE | {"Name": f"slot1@{name}", "Machine": name} | more for name, more in [
    ("n1", {}), ("n2", {"State": "Claimed", "Activity": "Busy", "Cpus": 1, "Memory": 1000, "NumDynamicSlots": 2, "TotalSlotGPUs": 2,
                        "CondorLoadAvg": 3.0, "TotalLoadAvg": 3.0}),
    ("n3", {"State": "Drained", "Activity": "Retiring"})]]


def long_form(ads: list[Ad], end: str = "\n") -> str:
    return "".join("".join(f"{name} = {json.dumps(value)}\n" for name, value in ad.items()) + end for ad in ads)


def lines(table: str) -> list[str]:
    """Without the time at which it was printed, and the blanks at their ends."""
    return [line.rstrip() for line in re.sub(r" @ .*", "", table).splitlines()]


class Tables(PoolTest):
    def setUp(self) -> None:
        htcondor.tool("condor_q")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder.chmod(0o755)
        self.shell = Session(self.folder, self.folder, {"GANGWAY_HOME": "/nonexistent"})

    def assert_alike(self, tool: str, *words: str) -> None:
        with self.subTest(" ".join([tool, *words])):
            theirs = htcondor.run(f"condor_{tool}", *words, folder=self.folder)
            self.assertEqual((theirs.returncode, theirs.stderr), (0, ""))
            self.assertEqual(lines(self.shell.run(BUILD / "compat" / f"condor_{tool}", *words).stdout), lines(theirs.stdout))

    def test_condor_q(self) -> None:
        self.shell.write("jobs", long_form(JOBS))
        for words in ["", "-dag", "2", "1.1", "99", "-nobatch", "-nobatch 99", "-nobatch -cputime 2", "-hold", "-run", "-idle", "-batch -run",
                      "-totals", "-totals 1", "-hold -totals"]:
            self.assert_alike("q", "-jobads", "jobs", "-wide", *words.split())

    def test_condor_history(self) -> None:
        self.shell.write("ended", long_form(JOBS, "*** the end of an ad\n"))
        for words in ["", "99", "-limit 2", "-forwards", "-since 3.0", "-since 1", "alice -since JobStatus==3", "1 -since 2"]:
            self.assert_alike("history", "-file", "ended", *words.split())

    def test_condor_status(self) -> None:
        self.shell.write("nodes", long_form(NODES))
        for words in ["", "-compact", "-total"]:
            self.assert_alike("status", "-ads", "nodes", *words.split())

    def test_the_jobs_of_an_event_log(self) -> None:
        pool = self.new_pool("--nodes", 1, "--cpus", 4)
        pool.write("job", '#!/bin/sh\ncase $1 in 0) exit 3;; 1) kill -9 $$;; *) exec sleep 600;; esac')
        cluster = pool.submit("executable = job\narguments = $(Process)\nlog = events\nqueue 7")
        for proc in range(6):
            pool.wait_status(f"{cluster}.{proc}", COMPLETED if proc < 2 else RUNNING)
        pool.gangway("rm", f"{cluster}.6")
        pool.gangway("hold", f"{cluster}.2", "--reason", "for now")
        pool.wait_status(f"{cluster}.2", HELD)
        wait_for(lambda: "for now" in pool.read("events"), "the log to be written")
        # HTCondor opens it for writing.
        self.shell.write("events", pool.read("events")).chmod(0o666)
        self.assert_alike("q", "-userlog", "events", "-totals")
        self.assert_alike("q", "-userlog", "events", "-af:j", *"""JobStatus LastJobStatus QDate EnteredCurrentStatus CompletionDate
            NumJobStarts JobCurrentStartDate ExitCode ExitBySignal ExitSignal HoldReason HoldReasonCode RemoveReason RemoteUserCpu""".split())
        self.assert_alike("history", "-userlog", "events", f"{cluster}.0", "-af", "ExitCode", "RemoteWallClockTime", "LastRemoteHost")


if __name__ == "__main__":
    unittest.main()
