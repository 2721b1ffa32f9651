"""Jobs in real cgroups, of whichever version has the memory controller here."""

import os
import shutil
import signal
import unittest
from pathlib import Path

from cared_pool import CaredTest, cgroup_of, job_cgroups, parent_of
from hosts import HostsTest
from mpi_programs import example, gang
from pool import COMPLETED, HELD, is_alive, wait_for

ON = "[isolation]\ncgroups = true\n"
# dd fills a buffer of its block size.
FILL = "dd if=/dev/zero of=/dev/null count=1 bs="

TWO_GPUS = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" allowed_cpuset="0x3" nodeset="0x1"
          complete_nodeset="0x1" allowed_nodeset="0x1">
    <object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="OSDev" name="cuda0" osdev_type="5"/>
    <object type="OSDev" name="cuda1" osdev_type="5"/>
  </object>
</topology>
"""


class IsolatedTest(CaredTest):
    def start(self, *options, host_config=ON):
        self.cared_pool(host_config, *(options or ("--nodes", 1, "--cpus", 2, "--memory", "600M")))
        self.need_cgroups()

    def script(self, text, more=""):
        self.pool.write("job.sh", f"#!/bin/sh\n{text}\n")
        return self.pool.submit(f"executable = job.sh\noutput = out\nerror = err\n{more}\nqueue")

    def succeeds(self, cluster):
        self.pool.gangway("wait", cluster)
        return self.pool.job(cluster)


class Memory(IsolatedTest):
    def test_a_job_over_its_memory_is_held_with_its_peak_and_a_remedy_that_works(self):
        self.start()
        # The script would succeed, although its child was killed.
        cluster = self.script(FILL + "80M; true", "request_memory = 64M")
        job = self.pool.wait_status(cluster, HELD)
        self.assertEqual((job["HoldReasonCode"], job["HoldReasonSubCode"]), (34, 102))
        self.assertAlmostEqual(job["MemoryUsage"], 64, delta=2)
        self.assertIn(f"measured peak of {job['MemoryUsage']} MiB", job["HoldReason"])
        self.assertIn('"request_memory = 128M"', job["HoldReason"])
        self.assertIn(f'"gangway edit {cluster}.0 RequestMemory=128M"', job["HoldReason"])
        self.pool.gangway("edit", f"{cluster}.0", "RequestMemory=128M")
        self.pool.gangway("release", cluster)
        self.assertAlmostEqual(self.succeeds(cluster)["MemoryUsage"], 82, delta=4)

    def test_a_job_that_goes_on_after_a_kill_is_ended(self):
        self.start()
        job = self.pool.wait_status(self.script(FILL + "80M; sleep 600", "request_memory = 32M"), HELD)
        self.assertEqual(job["HoldReasonCode"], 34)

    def test_retry_request_memory_climbs_until_the_job_fits(self):
        self.start()
        job = self.succeeds(self.script(FILL + "80M", "request_memory = 32M\nretry_request_memory = 64M, 128M, 256M"))
        self.assertEqual((job["RequestMemory"], job["NumJobStarts"]), (128, 3))

    def test_page_cache_does_not_count(self):
        self.start()
        if self.pool.run("stat", "-f", "-c", "%T", ".").stdout.strip() == "tmpfs":
            self.skipTest("the temporary directory is in memory")
        job = self.succeeds(self.script("dd if=/dev/zero of=big bs=1M count=128 && cksum big", "request_memory = 64M"))
        self.assertLess(job["MemoryUsage"], self.succeeds(self.script("true"))["MemoryUsage"] + 12)

    def test_a_job_that_states_none_may_use_its_cores_share(self):
        self.start()
        self.assertGreater(self.succeeds(self.script(FILL + "200M"))["MemoryUsage"], 200)
        job = self.pool.wait_status(self.script(FILL + "400M"), HELD)
        self.assertAlmostEqual(job["MemoryUsage"], 300, delta=2)
        self.assertIn("its cores' share", job["HoldReason"])

    def test_what_one_job_leaves_in_shared_memory_is_not_charged_to_the_next(self):
        self.start()
        left = Path("/dev/shm") / self.pool.scratch.name
        self.addCleanup(left.unlink, missing_ok=True)
        self.pool.write("job.sh", f"#!/bin/sh\nif [ $1 = 0 ]; then head -c 40M /dev/zero > {left}; else {FILL}40M; fi\n")
        self.succeeds(self.pool.submit(
            "executable = job.sh\narguments = $(Process)\nrequest_memory = 64M\nmax_materialize = 1\nqueue 2"))

    def test_a_gang_runs_and_is_tried_again_when_one_rank_needs_more(self):
        self.start("--nodes", 2, "--cpus", 2)
        self.pool.write("rank.sh", f"#!/bin/sh\n[ $_CONDOR_PROCNO != 1 ] || {FILL}120M || exit 9\nexec {example('hello')}\n")
        job = self.succeeds(self.pool.submit(gang("rank.sh", slots=2, more="request_memory = 64M\nretry_request_memory = 256M")))
        self.assertEqual((job["RequestMemory"], job["NumJobStarts"]), (256, 2))


class CoresAndGpus(IsolatedTest):
    def test_a_job_cannot_widen_its_binding(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("needs two CPUs")
        self.start()
        everything = ",".join(map(str, os.sched_getaffinity(0)))
        allowed = "grep Cpus_allowed_list /proc/self/status"
        self.succeeds(self.script(f"{allowed}; taskset -c {everything} {allowed}"))
        before, after = self.pool.read("out").splitlines()
        self.assertEqual(after, before)

    def test_a_job_can_open_its_own_gpu_and_no_other(self):
        self.cared_pool(ON + 'gpu_devices = ["/dev/full", "/dev/random"]\n', "--nodes", 1, start=False)
        self.pool.options += ["--topology", self.pool.write("gpus.xml", TWO_GPUS)]
        self.pool.start()
        self.need_cgroups()
        if "IsolationNote" in self.node():
            self.skipTest(self.node()["IsolationNote"])
        self.pool.write("job.sh", """
            #!/bin/sh
            echo $_CONDOR_AssignedGPUs as $CUDA_VISIBLE_DEVICES $(for gpu in full random; do true < /dev/$gpu && echo $gpu; done)
            touch ran.$1
            until [ -e ran.0 -a -e ran.1 ]; do sleep 0.02; done
            """)
        self.succeeds(self.pool.submit(
            "executable = job.sh\narguments = $(Process)\noutput = out.$(Process)\nrequest_gpus = 1\nqueue 2\nrequest_gpus = 0\nqueue"))
        self.assertEqual({self.pool.read("out.0"), self.pool.read("out.1")}, {"0 as 0 full\n", "1 as 0 random\n"})
        self.assertEqual(self.pool.read("out.2"), "as\n")

    def test_a_wrong_list_of_devices_is_refused(self):
        self.cared_pool(ON + 'gpu_devices = ["/dev/full"]\n', "--nodes", 1, "--cpus", 1, start=False)
        self.assertIn("gpu_devices: it names 1 file, but the node has 0 GPUs", self.pool.refusal("pool", "start", *self.pool.options))


class LifeOfCgroups(IsolatedTest):
    DAEMON = "echo $$ $(env -i setsid sleep 600 > /dev/null & echo $!) > pids\nuntil [ -e open ]; do sleep 0.02; done"

    def test_a_daemon_is_charged_and_ended_and_the_cgroup_goes(self):
        self.start()
        cluster = self.script("""
            (setsid sh -c 'until [ $(cut -d" " -f14 /proc/$$/stat) -ge 30 ]; do i=0; while [ $((i += 1)) -lt 5000 ]; do :; done; done
                           echo $$ > pids; exec sleep 600' &)
            until [ -e open ]; do sleep 0.2; done""")
        daemon, = self.pids_in("pids")
        own = cgroup_of("memory")
        self.assertIn(cgroup_of("memory", daemon).parents[1], (own, own.parent if own.name == "gangway-daemons" else own))
        self.assertIn(cgroup_of("memory", daemon), job_cgroups(self.pool))
        self.pool.write("open", "")
        job = self.succeeds(cluster)
        self.assertGreaterEqual(job["RemoteUserCpu"] + job["RemoteSysCpu"], 0.3)
        self.assertFalse(is_alive(daemon))
        wait_for(lambda: not job_cgroups(self.pool), "the cgroups to go")

    def test_limits_hold_across_a_restart_of_the_agent(self):
        self.start()
        cluster = self.script(f"{self.DAEMON}\n{FILL}80M", "request_memory = 32M")
        self.pids_in("pids")
        self.pool.kill("node01")
        self.pool.start()
        self.pool.write("open", "")
        job = self.pool.wait_status(cluster, HELD)
        self.assertEqual((job["HoldReasonCode"], job["NumJobStarts"]), (34, 1))

    def test_what_a_crash_of_every_daemon_leaves_is_ended_and_removed(self):
        self.start()
        cluster = self.script(self.DAEMON)
        job, daemon = self.pids_in("pids")
        made = job_cgroups(self.pool)
        self.pool.kill("node01")
        keeper = parent_of(job)
        for victim in (parent_of(keeper), keeper):
            os.kill(victim, signal.SIGKILL)
            wait_for(lambda: not is_alive(victim))
        self.assertTrue(is_alive(daemon) and made and all(path.exists() for path in made))
        self.pool.write("open", "")
        self.pool.start()
        self.assertFalse(is_alive(daemon) or any(path.exists() for path in made))
        self.assertEqual(self.pool.wait_status(cluster, COMPLETED)["NumJobStarts"], 2)

    def test_a_pool_that_stops_leaves_none(self):
        self.start()
        self.script(self.DAEMON)
        self.pids_in("pids")
        made = job_cgroups(self.pool)
        self.pool.stop()
        self.assertEqual((bool(made), [path for path in made if path.exists()]), (True, []))


class OtherUsers(HostsTest):
    def test_a_job_that_runs_as_its_owner_cannot_leave_its_cgroup_or_raise_its_limit(self):
        network = self.new_network()
        alice = network.manager().user("alice")
        node = network.join("node1", "--cpus", 1, host_config=ON)
        self.addCleanup(node.root.gangway, "pool", "stop")
        if (ad := alice.json("status")[0])["Isolation"] == "none":
            self.skipTest(ad["IsolationNote"])
        alice.write("job.sh", f"""
            #!/bin/sh
            own=$(dirname $(grep -lx $$ {cgroup_of("memory")}/gangway-node1-*/*/cgroup.procs)) || exit 1
            echo 1G | tee $own/memory.max $own/memory.limit_in_bytes
            echo $$ | tee $own/../cgroup.procs $own/../../cgroup.procs
            {FILL}80M
            """)
        cluster = alice.submit("executable = job.sh\nshould_transfer_files = YES\nrequest_memory = 32M\nqueue")
        self.assertEqual(alice.wait_status(cluster, HELD)["HoldReasonCode"], 34)


class Without(CaredTest):
    def test_a_pretend_node_does_not_pay_for_them_unasked(self):
        self.cared_pool("", "--nodes", 1, "--cpus", 1)
        self.assertEqual(self.node()["Isolation"], "none")
        self.assertNotIn("isolated", self.pool.gangway("status").stdout)

    def test_status_says_why_there_are_none_and_jobs_still_run(self):
        self.cared_pool(ON, "--nodes", 1, "--cpus", 1, start=False)
        if not shutil.which("unshare") or self.pool.run("unshare", "--mount", "true", status=None).returncode != 0:
            self.skipTest("needs root, to hide the cgroups in a mount namespace")
        self.pool.run("unshare", "--mount", "sh", "-c", 'umount -R /sys/fs/cgroup && gangway pool start "$@"', "sh", *self.pool.options)
        self.assertRegex(self.pool.gangway("status").stdout, "node01: no cgroups, .*not enforced: no cgroup file system is mounted")
        self.assertEqual(self.pool.gangway("run", "--", "echo", "ran").stdout, "ran\n")


if __name__ == "__main__":
    unittest.main()
