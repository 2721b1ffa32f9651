"""Prolog, epilog and health check, and nodes that take themselves out."""

import contextlib
import os
import shutil
import unittest

from cared_pool import CGROUPS, CaredTest, cgroup_of, parent_of
from mpi_programs import gang
from pool import COMPLETED, HELD, IDLE, REMOVED, is_alive, wait_for

TRUE = "executable = /bin/true\nqueue"


class HealthTest(CaredTest):
    def start(self, settings="", nodes=1, **scripts):
        """Each of `scripts` is a setting and its program's text, which runs in the working directory."""
        lines = "".join(f'{name} = "WORK/{name}"\n' for name in scripts)
        self.cared_pool(f"[health]\n{lines}{settings}\n", "--nodes", nodes, "--cpus", 2, start=False,
                        config='[jobs]\nkill_grace = "1s"\n')
        for name, text in scripts.items():
            self.pool.write(name, f"#!/bin/sh\ncd {self.pool.work}\n{text}\n")
        self.pool.start()

    def trouble(self, part, name="node01"):
        """The node's reason, once that has `part` in it."""
        return wait_for(lambda: part in (reason := self.node(name).get("UnhealthyReason", "")) and reason, f"{name} to say {part}")

    def wait_healthy(self):
        wait_for(lambda: "UnhealthyReason" not in self.node(), "the node to come back")


class Scripts(HealthTest):
    def test_they_surround_each_job_and_see_nothing_of_its_environment(self):
        facts = "$GANGWAY_NODE $GANGWAY_JOB $GANGWAY_OWNER $GANGWAY_CPUS $GANGWAY_MEMORY$SECRET >> order"
        self.start(prolog=f"echo prolog {facts}", epilog=f"echo epilog {facts}")
        self.pool.write("job.sh", "#!/bin/sh\necho job >> order\n")
        cluster = self.pool.submit("executable = job.sh\nenvironment = SECRET=1\nrequest_cpus = 2\nrequest_memory = 50\nqueue")
        self.pool.gangway("wait", cluster)
        said = f"node01 {cluster}.0 {self.pool.job(cluster)['Owner']} 2 50"
        self.assertEqual(self.pool.read("order"), f"prolog {said}\njob\nepilog {said}\n")

    def test_a_prolog_can_refuse_a_job_without_harm_to_the_node(self):
        self.start("failed_starts = 1", prolog="echo no project code; exit 77")
        self.assertIn("prolog refused it: no project code", self.pool.wait_status(self.pool.submit(TRUE), HELD)["HoldReason"])
        self.assertNotIn("UnhealthyReason", self.node())

    def test_a_prolog_that_hangs_is_killed(self):
        self.start('time_limit = "1s"\nfailed_starts = 1', prolog="sleep 600 & echo $! > pids; wait")
        self.pool.submit(TRUE)
        self.trouble("ran past its time limit of 1s")
        wait_for(lambda: not any(map(is_alive, map(int, self.pool.read("pids").split()))), "its child to die")

    def test_a_failed_epilog_takes_the_node_out_but_not_the_jobs_result(self):
        self.start(epilog="echo cannot unmount >&2; exit 2")
        self.pool.gangway("wait", self.pool.submit(TRUE))
        self.assertRegex(self.node()["UnhealthyReason"], "after job 1.0, the epilog .* exited with status 2: cannot unmount$")

    def test_an_epilog_that_dies_with_its_agent_is_run_again(self):
        self.start(epilog="echo $$ >> pids; until [ -e open ]; do sleep 0.02; done; touch cleaned")
        cluster = self.pool.submit(TRUE)
        first, = self.pids_in("pids")
        self.pool.kill("node01")
        wait_for(lambda: not is_alive(first))
        self.pool.write("open", "")
        self.pool.start()
        self.assertEqual(self.pool.wait_status(cluster, COMPLETED)["NumJobStarts"], 1)
        self.assertTrue((self.pool.work / "cleaned").exists())

    def test_the_health_check_takes_the_node_out_and_brings_it_back(self):
        self.start('check_interval = "100ms"', check="[ -e mounted ] || { echo /home is not mounted; exit 1; }")
        cluster = self.pool.submit(TRUE)
        self.trouble("/home is not mounted")
        self.assertEqual(self.pool.job(cluster)["JobStatus"], IDLE)
        self.pool.write("mounted", "")
        self.pool.gangway("wait", cluster)
        (self.pool.work / "mounted").unlink()
        self.trouble("/home is not mounted")

    def test_a_missing_program_and_a_wrong_setting_are_named(self):
        self.start('check = "/no/such/check"')
        self.trouble("the health check /no/such/check did not start: it or its interpreter is not on this node")
        self.pool.stop()
        self.configure('[health]\nprolog = "prolog.sh"\n')
        self.assertRegex(self.pool.refusal("pool", "start"), r"host\.toml:2.*prolog takes an absolute path")
        self.configure("")


class FailingStarts(HealthTest):
    BROKEN = "[ $GANGWAY_NODE != node01 -o -e mended ] || { echo no scratch disk; exit 1; }"

    def test_the_node_is_taken_out_and_its_jobs_run_elsewhere(self):
        self.start(nodes=2, prolog=self.BROKEN)
        self.pool.gangway("wait", self.pool.submit(TRUE + " 20"))
        self.assertEqual({(job["LastRemoteHost"], job["NumJobStarts"]) for job in self.pool.json("history")}, {("node02", 1)})
        self.assertRegex(self.pool.gangway("status").stdout,
                         r"(?s)node01 +Unhealthy.*node01: 3 starts in a row failed: the prolog .*: no scratch disk")

    def test_a_gang_waits_with_the_reason_across_restarts_until_the_node_is_resumed(self):
        self.start(nodes=2, prolog=self.BROKEN)
        cluster = self.pool.submit(gang("/bin/true", slots=2))
        self.trouble("no scratch disk")
        wait_for(lambda: "no scratch disk" in self.pool.gangway("why", cluster).stdout, "why to give the reason")
        self.pool.write("mended", "")
        wait_for((self.pool.home / "agents/node01/unhealthy").exists)
        for daemon in ("node01", "negotiator"):
            self.pool.kill(daemon)
        self.pool.start()
        self.trouble("no scratch disk")
        self.assertEqual(self.pool.gangway("resume", "node01").stdout, "Resumed node01.\n")
        self.assertEqual(self.pool.wait_status(cluster, COMPLETED)["NumJobStarts"], 1)

    def test_a_passing_health_check_brings_it_back(self):
        self.start('check_interval = "100ms"', check="[ ! -e scratch-gone ] || until [ -e mended ]; do sleep 0.02; done")
        self.wait_healthy()
        self.pool.write("scratch-gone", "")
        scratch = self.pool.home / "agents/node01/scratch"
        scratch.rmdir()
        scratch.write_text("")
        cluster = self.pool.submit(TRUE)
        self.trouble("see to the node's scratch disk")
        scratch.unlink()
        self.pool.write("mended", "")
        self.pool.gangway("wait", cluster)

    def test_a_users_bad_jobs_take_no_node_out(self):
        self.start("failed_starts = 1")
        self.pool.write("no-interpreter", "#!/no/such/shell\n")
        self.pool.write("saboteur", "#!/bin/sh\nkill -SEGV $PPID\nsleep 600\n")
        for text in ("executable = no-interpreter\nqueue", gang("no-interpreter", slots=1), gang("saboteur", slots=1)):
            self.pool.wait_status(self.pool.submit(text), HELD)
        self.pool.gangway("run", "--", "false", status=1)
        self.assertNotIn("UnhealthyReason", self.node())

    def test_a_node_whose_scratch_disk_was_full_comes_back_by_itself(self):
        self.cared_pool("", "--nodes", 1, "--cpus", 2, start=False)
        if not shutil.which("unshare") or self.pool.run("unshare", "--mount", "true", status=None).returncode != 0:
            self.skipTest("needs root, to mount a small disk in a mount namespace")
        scratch = self.pool.home / "agents/node01/scratch"
        scratch.mkdir(parents=True)
        self.pool.run("unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size=24M small {scratch} && gangway pool start "$@"',
                      "sh", *self.pool.options)
        filler = f"/proc/{self.pool.pid('node01')}/root{scratch}/all"
        self.pool.run("sh", "-c", f"cat /dev/zero > {filler}", status=1)
        cluster = self.pool.submit("request_disk = 1M\n" + TRUE)
        self.trouble("its scratch disk is full")
        os.unlink(filler)
        self.pool.gangway("wait", cluster)


@unittest.skipUnless(os.geteuid() == 0 and os.access(CGROUPS / "freezer", os.W_OK),
                     "needs root and cgroup v1's freezer, which makes a process outlast SIGKILL")
class Unkillable(HealthTest):
    JOB = "#!/bin/sh\necho $$ $(setsid sleep 600 > /dev/null 2>&1 & echo $!) >> pids\nuntil [ -e open ]; do sleep 0.02; done\nexit 3\n"

    def setUp(self):
        self.start('unkillable_after = "500ms"')
        self.pool.write("job.sh", self.JOB)
        self.freezer = cgroup_of("freezer") / self.pool.scratch.name
        self.freezer.mkdir()
        self.addCleanup(self.remove_freezer)

    def set_freezer(self, state):
        (self.freezer / "freezer.state").write_text(state)
        wait_for(lambda: (self.freezer / "freezer.state").read_text() == state + "\n")

    def freeze(self, pid):
        (self.freezer / "cgroup.procs").write_text(str(pid))
        self.set_freezer("FROZEN")

    def remove_freezer(self):
        def removed():
            with contextlib.suppress(OSError):
                self.freezer.rmdir()
            return not self.freezer.exists()

        self.set_freezer("THAWED")
        self.pool.stop()
        wait_for(removed)

    def test_a_removed_job_ends_and_the_node_is_out_until_the_process_goes(self):
        cluster = self.pool.submit("executable = job.sh\nqueue")
        leader, _ = self.pids_in("pids")
        self.freeze(leader)
        self.pool.gangway("rm", cluster)
        wait_for(lambda: [job["JobStatus"] for job in self.pool.json("history")] == [REMOVED], "the job to end")
        self.assertIn(f"process {leader} (job.sh) of job {cluster}.0 cannot be killed", self.node()["UnhealthyReason"])
        self.pool.kill("node01")
        self.pool.start()
        self.trouble("cannot be killed")
        self.set_freezer("THAWED")
        self.wait_healthy()

    def assert_ends_with_a_frozen_daemon(self, text):
        cluster = self.pool.submit(text)
        _, daemon = self.pids_in("pids")
        self.freeze(daemon)
        self.pool.write("open", "")
        self.assertEqual(self.pool.wait_status(cluster, COMPLETED)["ExitCode"], 3)
        self.assertIn(f"process {daemon} ", self.node()["UnhealthyReason"])
        self.pool.gangway("resume", "node01")
        self.pool.gangway("run", "--", "true")

    def test_a_job_keeps_its_exit_status(self):
        self.assert_ends_with_a_frozen_daemon("executable = job.sh\nqueue")

    def test_a_gang_keeps_its_exit_status(self):
        self.assert_ends_with_a_frozen_daemon(gang("job.sh", slots=1))

    def test_it_does_not_keep_the_next_keeper_from_starting(self):
        self.pool.submit("executable = job.sh\nqueue")
        leader, daemon = self.pids_in("pids")
        self.freeze(daemon)
        os.kill(parent_of(leader), 9)
        self.trouble(f"process {daemon} ")
        self.set_freezer("THAWED")
        self.wait_healthy()


if __name__ == "__main__":
    unittest.main()
