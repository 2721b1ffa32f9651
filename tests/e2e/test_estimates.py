"""What an ordinary user of a joined pool is told of a job's wait: its age, its estimated start, and --estimate."""

import json
import os
import signal
import time
import unittest

from hosts import HostsTest
from pool import IDLE, RUNNING, is_alive, wait_for


def sleepers(nodes: int, limit: int, seconds: int = 600) -> str:
    return (f"universe = parallel\nexecutable = /bin/sleep\narguments = {seconds}\nmachine_count = {nodes}\n"
            f"allowed_execute_duration = {limit}\nqueue")


class Estimates(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        network = cls.class_network()
        cls.manager = network.manager()
        cls.login = network.join("login", "--submit-only")
        for name in "n1", "n2":
            network.join(name, "--cpus", 1)
        cls.alice, cls.bob, cls.carol = map(cls.login.user, ["alice", "bob", "carol"])

    def tearDown(self):
        self.manager.root.gangway("resume", "--all")
        for user in self.alice, self.bob, self.carol:
            user.gangway("rm", "--all")
        self.alice.empty()

    def estimate_run(self, *words):
        return json.loads(self.alice.gangway("run", "--estimate", "--json", *words).stdout)

    def occupy(self, nodes, limit):
        """Gives the job, and the time at which its limit ends."""
        job = self.bob.submit(sleepers(nodes, limit))
        return job, self.bob.wait_status(job, RUNNING)["JobCurrentStartDate"] + limit

    def kill(self, host, role):
        pid = next(daemon["pid"] for daemon in host.root.json("pool", "status") if daemon["role"] == role)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not is_alive(pid), f"the {role} to die")

    def reserved(self, job):
        return wait_for(lambda: (why := self.alice.json("why", job))["reservation"] and why, "a reservation")

    def test_a_job_without_a_limit_backfills_once_its_program_has_run(self):
        known = "executable = /usr/bin/sha256sum\narguments = /dev/null\nqueue"
        self.carol.gangway("wait", self.carol.submit(known))
        self.occupy(1, 600)
        # So that alice's gang is next, whatever she has used.
        self.manager.root.gangway("userprio", "carol", "--factor", 100)
        self.addCleanup(self.manager.root.gangway, "userprio", "carol", "--factor", 1)
        gang = self.alice.submit(sleepers(2, 60))
        self.reserved(gang)
        unknown = self.carol.submit("executable = /usr/bin/yes\nqueue")
        self.carol.gangway("wait", self.carol.submit(known))
        self.assertIn("By earlier runs of its user's other programs", self.carol.gangway("why", unknown).stdout)
        self.assertEqual(self.alice.job(gang)["JobStatus"], IDLE)

    def test_a_job_keeps_its_age_through_an_edit_a_restart_and_its_hosts_absence(self):
        self.occupy(2, 600)
        job = self.alice.submit(sleepers(2, 60))
        submitted = self.alice.job(job)["QDate"]
        wait_for(lambda: time.time() > submitted + 1, "the next second")
        self.alice.gangway("edit", job, "priority=3")
        self.assertEqual(self.reserved(job)["waiting_since"], submitted)

        self.kill(self.manager, "negotiator")
        self.manager.root.gangway("pool", "start")
        self.assertEqual(self.reserved(job)["waiting_since"], submitted)

        self.kill(self.login, "agent")
        wait_for(lambda: self.manager.user("alice").json("why", job)["cause"] == "kept_back", "the host to be missed")
        self.login.root.gangway("pool", "start")
        self.assertEqual(self.reserved(job)["waiting_since"], submitted)

    def test_no_start_is_given_that_a_window_rules_out(self):
        _, free = self.occupy(1, 300)
        window = {"all": True, "start": free + 570, "end": free + 4000}
        self.assertEqual(self.manager.root.api("POST", "/v1/nodes/drain", window)[0], 200)
        self.assertEqual(self.estimate_run("-N", 2, "--time", "580s", "true")["start"], window["end"])
        job = self.alice.submit(sleepers(2, 580))
        why = self.alice.json("why", job)
        self.assertEqual((why["cause"], why["reservation"], why["not_before"]), ("unavailable", None, window["end"]))
        self.assertEqual(self.alice.api("GET", "/v1/timeline")[1]["reservations"], [])

        self.alice.gangway("edit", job, "allowed_execute_duration=560")
        reservation = self.reserved(job)["reservation"]
        self.assertEqual((reservation["start"], reservation["basis"], reservation["latest"]), (free, "limit", None))
        self.assertNotRegex(self.alice.gangway("why", job).stdout, "drain|at the latest")

    def test_an_overdue_job_is_promised_a_start(self):
        settings = self.manager.root.home / "pool.toml"
        self.addCleanup(self.manager.root.gangway, "admin", "reload")
        self.addCleanup(settings.write_text, settings.read_text())
        settings.write_text('[scheduling]\noverdue_after = "1s"\n')
        self.manager.root.gangway("admin", "reload")
        _, free = self.occupy(1, 5)
        job = self.alice.submit(sleepers(2, 60))
        latest = wait_for(lambda: self.reserved(job)["reservation"]["latest"], "a promise")
        self.assertEqual(latest, free + 70)
        rival = self.carol.submit(sleepers(1, 600))
        self.assertLessEqual(self.alice.wait_status(job, RUNNING)["JobCurrentStartDate"], latest)
        self.assertEqual(self.alice.job(rival)["JobStatus"], IDLE)

    def test_run_and_submit_estimate_a_start_and_queue_nothing(self):
        self.assertIn("would start now, on n[1-2]", self.alice.gangway("run", "--estimate", "-N", 2, "touch", "ran").stdout)
        _, free = self.occupy(1, 600)
        last = self.alice.submit(sleepers(2, 100))
        self.assertEqual(self.estimate_run("--time", "1m", "true")["starts"], "now")
        self.alice.write("big.sub", "log = big.$(Cluster).log\n" + sleepers(2, 200))
        estimate = self.alice.json("submit", "--estimate", "big.sub")
        self.assertEqual((estimate["starts"], estimate["start"], estimate["basis"]), ("later", free + 100, "limit"))

        refused = self.alice.gangway("submit", "--estimate", "big.sub", "machine_count=3", status=1)
        self.assertIn("there is room for 2", refused.stderr)
        self.assertIn("--estimate", self.alice.gangway("run", "--json", "true", status=2).stderr)
        self.assertEqual(self.alice.api("POST", "/v1/estimates", {"cluster": 7})[0], 400)
        self.assertEqual([*self.alice.work.glob("ran"), *self.alice.work.glob("*.log")], [])
        self.assertEqual(self.alice.submit("executable = /bin/true\nqueue"), last + 1)


if __name__ == "__main__":
    unittest.main()
