"""gangway admin backup and restore."""

import re
import signal
import unittest

from chaos_hosts import daemons, send
from leaders import leader, linger, needs_etcd
from hosts import DRIVE, HOME, HostsTest
from pool import COMPLETED, HELD, IDLE, REMOVED, PoolTest, wait_for

TRUE = "executable = /bin/true\nqueue"
ON_HOLD = "executable = /bin/true\nhold = true\nqueue 2"


class Backup(PoolTest):
    def restores_into_the_live_pool(self, *options):
        pool = self.new_pool("--cpus", "2", *options)
        ended = pool.submit(TRUE, "--wait")
        survivor, finisher = linger(pool, "survivor"), linger(pool, "finisher")
        waiting = pool.submit("executable = linger\narguments = waiting\nqueue")
        self.assertIn("3 jobs in the queue and 1 in the history", pool.gangway("admin", "backup", "saved").stdout)
        self.assertEqual((pool.work / "saved").stat().st_mode & 0o777, 0o600)

        pool.write("finisher", "")
        wait_for(lambda: pool.read("waiting.starts"), "the waiting job to start")
        later = pool.submit(ON_HOLD)
        pool.gangway("admin", "restore", "saved")

        self.assertIn("backup", pool.wait_status(finisher, HELD)["HoldReason"])
        wait_for(lambda: pool.read("waiting.starts") == "start\n" * 2, "the waiting job to start anew")
        self.assertEqual(sum("linger waiting" in command for command in set(pool.processes().values())), 1)
        self.assertEqual([job["ClusterId"] for job in pool.json("q")], [survivor, finisher, waiting])
        self.assertEqual([job["ClusterId"] for job in pool.json("history")], [ended])
        pool.write("survivor", "")
        pool.write("waiting", "")
        pool.gangway("wait", survivor, waiting)
        self.assertEqual(pool.read("survivor.starts") + pool.read("finisher.starts"), "start\n" * 2)
        self.assertGreater(pool.submit(TRUE, "--wait"), later)

    def test_a_live_pool_keeps_what_still_runs_and_holds_what_may_have_ended(self):
        self.restores_into_the_live_pool()

    def test_a_job_that_runs_again_after_a_restore_replaces_its_output(self):
        pool = self.new_pool("--cpus", "1")
        pool.write("tell", "#!/bin/sh\necho $GANGWAY_ATTEMPT\n")
        job = pool.submit("executable = tell\nshould_transfer_files = yes\nstream_output = true\noutput = out\nhold = true\nqueue")
        pool.gangway("admin", "backup", "saved")
        for attempt in 1, 1_000_001, 2_000_001:
            pool.gangway("release", job)
            self.assertEqual(pool.wait_status(job, COMPLETED)["JobRunCount"], 1)
            self.assertEqual(pool.read("out"), f"{job}.0.{attempt}\n")
            pool.gangway("admin", "restore", "saved")
        later = pool.submit("executable = tell\noutput = out\nqueue", "--wait")
        self.assertEqual(pool.read("out"), f"{later}.0.1\n")

    @needs_etcd
    def test_a_live_pool_with_failover_does_too(self):
        self.restores_into_the_live_pool("--ha")

    @needs_etcd
    def test_a_pool_moves_to_etcd_and_back(self):
        first = self.new_pool("--cpus", "1", config="[history]\nmax_jobs = 77\n")
        ended, held = first.submit(TRUE, "--wait"), first.submit(ON_HOLD)
        first.gangway("admin", "backup", "lone")

        second = self.new_pool("--cpus", "1", "--ha")
        second.stop()
        second.gangway("admin", "restore", first.work / "lone")
        second.start().kill(leader(second), signal.SIGTERM)
        there = second.submit(TRUE, "--wait")
        second.gangway("admin", "backup", "shared")

        third = self.new_pool("--cpus", "1", start=False)
        third.gangway("admin", "restore", second.work / "shared")
        third.start().gangway("release", held)
        self.assertEqual([job["ClusterId"] for job in third.json("history", ended, there)], [there, ended])
        self.assertIn("77", (third.home / "pool.toml").read_text())
        self.assertEqual(third.wait_status(f"{held}.1", COMPLETED)["ExitCode"], 0)

    def test_a_damaged_store_is_replaced_and_kept(self):
        pool = self.new_pool("--cpus", "1")
        held = pool.submit(ON_HOLD)
        pool.gangway("admin", "backup", "saved")
        pool.stop()
        (pool.home / "negotiator" / "queue.db").write_bytes(b"x" * 8192)
        self.assertIn("admin restore", pool.refusal("pool", "start"))
        pool.refusal("admin", "backup", "saved")
        kept = re.search(r"kept as (\S+)\.", pool.gangway("admin", "restore", "saved").stdout)[1]
        with open(kept, "rb") as file:
            self.assertEqual(file.read(), b"x" * 8192)
        self.assertEqual(len(pool.start().json("q", held)), 2)

    def test_bad_files_are_refused_and_nothing_changes(self):
        pool = self.new_pool("--cpus", "1")
        held, pid = pool.submit(ON_HOLD), pool.pid("negotiator")
        pool.gangway("admin", "backup", "saved")
        whole = (pool.work / "saved").read_bytes()
        for name, contents in {"empty": b"", "text": b"notes\n" * 1000, "short": whole[:len(whole) // 2]}.items():
            (pool.work / name).write_bytes(contents)
            self.assertIn(f"{name} is damaged, or is not a Gangway backup", pool.refusal("admin", "restore", name))
        self.assertIn("missing", pool.refusal("admin", "restore", "missing"))
        self.assertIn("nowhere/saved: No such file or directory; its directory must exist", pool.refusal("admin", "backup", "nowhere/saved"))
        for precious in "text", pool.home / "negotiator" / "queue.db":
            self.assertIn("not a backup", pool.refusal("admin", "backup", precious))
        self.assertEqual((pool.pid("negotiator"), len(pool.json("q", held))), (pid, 2))
        self.assertEqual(sorted(path.name for path in pool.work.iterdir()), ["empty", "job.sub", "saved", "short", "text"])


class Joined(HostsTest):
    def test_what_was_revoked_since_the_backup_stays_so(self):
        network = self.new_network()
        manager = network.manager()
        admin = manager.root
        network.join("bad", "--cpus", 1)
        token = admin.gangway("pool", "token").stdout
        admin.gangway("admin", "backup", "saved")
        admin.gangway("admin", "revoke", "bad")
        admin.gangway("admin", "revoke", "--tokens")
        admin.gangway("admin", "restore", "saved")
        self.assertEqual({host["name"]: host["state"] for host in admin.json("admin", "hosts")}["bad"], "revoked")
        join = ["pool", "join", manager.address, "--token-file", "-"]
        self.assertIn("the token has been revoked", network.host("late").root.refusal(*join, input=token))

    def test_no_job_runs_again_whose_log_shows_its_end_and_owners_hear_of_those_that_are_stopped(self):
        network = self.new_network()
        manager = network.manager()
        admin, alice, bob = manager.root, manager.user("alice", DRIVE), manager.user("bob", DRIVE)
        network.join("n1", "--cpus", 3)
        # It would hold every start up for a job lease of five minutes.
        network.join("gone", "--cpus", 1).root.gangway("pool", "stop")
        login = network.join("login", "--submit-only")
        elsewhere = login.user("carol").submit("executable = /bin/true\nlog = log\nrequirements = false\nqueue")
        alice.write("count", "#!/bin/sh\necho $1 >>runs\nexit $(($1 / 2))\n")
        finisher = linger(alice, "finisher", "log = log")
        sweep = alice.submit("executable = count\narguments = $(Process)\nlog = log\nhold = true\nqueue 5")
        again = alice.submit("executable = linger\narguments = again\nlog = log\nhold = true\nqueue")
        admin.gangway("admin", "backup", "saved")

        alice.write("finisher", "")
        alice.gangway("rm", f"{sweep}.3")
        ran = [f"{sweep}.{proc}" for proc in range(3)]
        alice.gangway("release", *ran, again)
        alice.gangway("wait", finisher, *ran, status=1)
        wait_for(lambda: alice.read("again.starts"), "the job to start")
        forgotten = linger(alice, "forgotten", "log = own.log")
        local = linger(alice, "local", "universe = local")
        login.root.gangway("pool", "stop")
        send(daemons(manager, "gangway-negotiator"), signal.SIGKILL)
        wait_for(lambda: not daemons(manager, "gangway-negotiator"), "the negotiator to die")
        manager.script(f"rm {HOME}/negotiator/queue.db*; head -c 8192 /dev/urandom >{HOME}/negotiator/queue.db")
        admin.gangway("admin", "restore", "saved")
        admin.gangway("pool", "start")
        admin.gangway("admin", "revoke", "gone")

        self.assertEqual([alice.wait_status(job, COMPLETED)["ExitCode"] for job in (finisher, *ran)], [0, 0, 0, 1])
        self.assertEqual([alice.job(f"{sweep}.{proc}")["JobStatus"] for proc in (3, 4)], [REMOVED, HELD])
        wait_for(lambda: "Job was aborted.\n\tthe pool was restored" in alice.read("own.log"), "the stopped job's event")
        wait_for(lambda: "Stopped, since the pool was restored" in alice.read("log"), "the requeued job's event")
        for words in ["q"], ["history"], ["why", forgotten]:
            self.assertRegex(alice.gangway(*words, status=None).stderr, rf"submit again: {forgotten}\.0, {local}\.0\. Queued again: {again}\.0")
        self.assertEqual(bob.gangway("q").stderr, "")

        self.assertEqual(bob.gangway("run", "hostname").stdout, "n1\n")
        self.assertEqual((sorted(alice.read("runs").split()), alice.read("log").count("Job terminated")), (["0", "1", "2"], 4))
        self.assertIn("once login has read its event log", bob.job(elsewhere)["HoldReason"])
        login.root.gangway("pool", "start")
        bob.wait_status(elsewhere, IDLE)

    def test_a_new_manager_takes_over_the_nodes_and_their_jobs(self):
        network = self.new_network()
        old = network.manager()
        node = network.join("n1", "--cpus", 1)
        running = linger(old.user("alice", DRIVE), "job", "should_transfer_files = NO")
        old.root.gangway("admin", "backup", DRIVE / "saved")
        old.crash()

        new = network.host("successor")
        self.assertIn(f"{HOME}/host.toml", new.root.gangway("admin", "restore", DRIVE / "saved").stdout)
        new.root.gangway("pool", "start")
        old.cut()
        new.script(f"ip address add {old.address}/24 dev eth0")
        node.script("ip neighbour flush dev eth0")

        alice = new.user("alice", DRIVE)
        alice.write("job", "")
        self.assertEqual(alice.wait_status(running, COMPLETED)["NumJobStarts"], 1)
        self.assertEqual(alice.gangway("run", "hostname").stdout, "n1\n")


if __name__ == "__main__":
    unittest.main()
