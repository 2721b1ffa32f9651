"""Leases on real daemons: what an outage costs, what it does not, and whom an agent follows."""

import glob
import os
import re
import shutil
import signal
import tempfile
import time
import unittest
from pathlib import Path

from pool import COMPLETED, RUNNING, PoolTest, is_alive, is_frozen, wait_for
from socket_tap import SocketTap
from test_node_faults import parent_of

# Notes its pid at each start, and whether a process of an earlier attempt still runs.
GATED = """
    #!/bin/sh
    for pid in $(cat earlier 2>/dev/null); do
      grep -qs '^State:.[^ZT]' /proc/$pid/status && echo $pid >> overlaps
    done
    echo $$ >> starts
    until [ -e go ]; do sleep 0.05; done
    echo done
"""
GANG = 'universe = parallel\nmachine_count = 2\nslots_per_node = 1\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"\n'
FAKETIME = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")


class LeaseTest(PoolTest):
    def start(self, nodes, lease, env=None):
        self.pool = self.new_pool("--nodes", nodes, "--cpus", 1, config=f'[jobs]\nlease = "{lease}s"\n', start=False)
        self.pool.gangway("pool", "start", *self.pool.options, env=env)
        self.pool.write("gated", GATED)

    def run_gated(self, more="", processes=1):
        """Gives the pids of the first attempt."""
        self.cluster = self.pool.submit(f"executable = gated\n{more}\nqueue")
        pids = self.starts(processes)
        self.pool.write("earlier", "".join(f"{pid}\n" for pid in pids))
        return pids

    def starts(self, count):
        wait_for(lambda: self.pool.read("starts").count("\n") >= count, f"start {count}")
        return [int(pid) for pid in self.pool.read("starts").split()]

    def freeze(self, pid):
        os.kill(pid, signal.SIGSTOP)
        self.addCleanup(lambda: is_alive(pid) and os.kill(pid, signal.SIGCONT))

    def assert_ends_after(self, attempts):
        self.pool.write("go", "")
        job = self.pool.wait_status(self.cluster, COMPLETED)
        self.assertEqual((job["ExitCode"], job["NumJobStarts"], self.pool.read("overlaps")), (0, attempts, ""))

    def keeper(self):
        return parent_of(self.starts(1)[0])


class LostNodes(LeaseTest):
    def test_a_gang_that_loses_a_node_is_stopped_everywhere_and_requeued_whole(self):
        self.start(3, lease=2)
        self.pool.write("gated", GATED.replace("cat earlier", "[ $(cat starts | wc -l) -ge 2 ] && cat earlier"))
        first = self.run_gated(GANG, 2)
        lost = self.pool.job(self.cluster)["RemoteHost"]
        self.freeze(self.pool.pid(lost))
        self.starts(4)
        self.assertEqual([pid for pid in first if is_alive(pid) and not is_frozen(pid)], [])
        self.assertNotIn(lost, self.pool.job(self.cluster)["AllRemoteHosts"])
        self.assert_ends_after(2)

    def test_a_job_is_ended_in_time_even_if_its_keeper_is_stopped_too(self):
        self.start(2, lease=2)
        self.run_gated()
        node = self.pool.job(self.cluster)["RemoteHost"]
        self.freeze(self.pool.pid(node))
        self.freeze(self.keeper())
        self.starts(2)
        self.assert_ends_after(2)

    def test_a_shortened_lease_waits_out_the_longer_one(self):
        self.start(2, lease=7)
        self.run_gated()
        self.freeze(self.pool.pid(self.pool.job(self.cluster)["RemoteHost"]))
        self.pool.kill("negotiator")
        (self.pool.home / "pool.toml").write_text('[jobs]\nlease = "2s"\n')
        # It would wait for the frozen node.
        self.pool.spawn("pool", "start")
        self.starts(2)
        self.assert_ends_after(2)


class ShortOutages(LeaseTest):
    def test_neither_a_stopped_negotiator_nor_a_stopped_agent_costs_a_job(self):
        self.start(1, lease=9)
        self.run_gated()
        log = self.pool.home / "agents/node01/agent.log"
        negotiator = self.pool.pid("negotiator")
        self.freeze(negotiator)
        wait_for(lambda: "does not answer" in log.read_text(), "the agent to give up on its connection")
        os.kill(negotiator, signal.SIGCONT)
        wait_for(lambda: log.read_text().count("joined the negotiator") == 2, "the agent to come back")

        self.pool.kill("node01")
        wait_for(lambda: self.pool.job(self.cluster).get("Unconfirmed"), "the job to be unconfirmed")
        self.pool.start()
        job = self.pool.job(self.cluster)
        self.assertEqual((job["JobStatus"], job.get("Unconfirmed")), (RUNNING, None))
        self.assert_ends_after(1)

    def test_a_submit_whose_answer_is_lost_queues_once(self):
        self.start(1, lease=60)
        dropped = []

        def lose_first_answer(data):
            if dropped:
                return data
            dropped.append(data)
            return None

        with SocketTap(self.pool.home / "api.sock", to_client=lose_first_answer):
            cluster = self.pool.submit("executable = gated\nqueue 3")
        self.assertIn(b"200", dropped[0])
        self.assertEqual([job["ClusterId"] for job in self.pool.json("q")], [cluster] * 3)

    def test_a_submit_host_that_was_down_gets_its_output_and_events(self):
        self.start(1, lease=60)
        gate = self.pool.work
        self.pool.write("job.sh", f"#!/bin/sh\necho $$ >> {gate}/starts\nuntil [ -e {gate}/go ]; do sleep 0.05; done\n"
                                  "echo said; echo made > result\n")
        cluster = self.pool.submit("executable = job.sh\nshould_transfer_files = YES\noutput = out\nlog = log\nqueue")
        [pid] = self.starts(1)
        self.pool.kill("submit")
        self.pool.write("go", "")
        wait_for(lambda: not is_alive(pid), "the job to exit")
        self.assertEqual(self.pool.read("result"), "")
        self.pool.kill("negotiator")
        self.pool.start()
        self.pool.gangway("wait", cluster)
        self.assertEqual((self.pool.read("out"), self.pool.read("result")), ("said\n", "made\n"))
        self.assertEqual([self.pool.read("log").count(event) for event in ("Job executing", "Job terminated")], [1, 1])

    @unittest.skipUnless(FAKETIME, "needs libfaketime")
    def test_jumps_of_the_calendar_expire_nothing(self):
        offset = Path(self.enterContext(tempfile.TemporaryDirectory())) / "offset"
        offset.write_text("+0")
        self.start(1, lease=3, env={"LD_PRELOAD": FAKETIME[0], "FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_NO_CACHE": "1",
                                    "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0",
                                    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"})
        self.run_gated("allowed_execute_duration = 600")
        for pid in self.pool.pid("negotiator"), self.pool.pid("node01"):
            self.assertTrue("libfaketime" in Path(f"/proc/{pid}/maps").read_text())
        # The keeper gets no environment, and so no false calendar. Its one timer is not on that clock.
        timers = "".join(info.read_text() for info in Path(f"/proc/{self.keeper()}/fdinfo").iterdir())
        self.assertEqual(re.findall(r"clockid: (\d+)", timers), [str(time.CLOCK_BOOTTIME)])
        for jump in "+3d", "-2h":
            offset.with_name("next").write_text(jump)
            offset.with_name("next").replace(offset)
            # For longer than the lease, so that renewals that had ceased would show.
            until = time.monotonic() + 5
            while time.monotonic() < until:
                self.assertEqual(self.pool.json("admin", "check")["running"], 1)
                time.sleep(0.5)
        self.assert_ends_after(1)


class Epochs(LeaseTest):
    def test_an_agent_rejects_a_deposed_leader_also_after_its_own_restart(self):
        self.start(1, lease=60)
        store, copy = self.pool.home / "negotiator", self.pool.scratch / "deposed"
        self.pool.kill("negotiator")
        shutil.copytree(store, copy, ignore=shutil.ignore_patterns("*.sock"))
        saved = self.pool.home / "agents/node01/epoch"
        for _ in range(2):
            before = wait_for(lambda: saved.exists() and saved.read_text(), "the epoch to be saved")
            self.pool.start()
            wait_for(lambda: saved.read_text() != before, "the next epoch")
            self.pool.kill("negotiator")

        shutil.rmtree(store)
        copy.rename(store)
        self.pool.kill("node01")
        self.assertIn("deposed", self.pool.refusal("pool", "start"))

    def test_a_new_store_is_followed(self):
        self.start(1, lease=60)
        self.pool.kill("negotiator")
        for file in (self.pool.home / "negotiator").glob("queue.db*"):
            file.unlink()
        self.pool.start()
        self.run_gated()
        self.assert_ends_after(1)


if __name__ == "__main__":
    unittest.main()
