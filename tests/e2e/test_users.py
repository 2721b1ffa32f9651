"""Several users on a pool of several hosts: who a job runs as, and what one user can do to another."""

import json
import os
import socket
import unittest

from hosts import DRIVE, HOME, TEAM, USERS, HostsTest
from pool import HELD, RUNNING, wait_for

SLEEPER = "executable = /bin/sleep\narguments = 600\n"


def shell(script, more=""):
    """A submit file whose job runs the script, which has no quotes."""
    return f"executable = /bin/sh\ntransfer_executable = false\narguments = \"-c '{script}'\"\n{more}\nqueue"


class Users(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.network = cls.class_network()
        cls.manager = cls.network.manager(config='admins = ["carol"]\n[jobs]\nmax_per_user = 20\nkill_grace = "1s"\n')
        cls.node = cls.network.join("n1", "--cpus", 4)
        cls.alice, cls.bob, cls.carol = (cls.manager.user(name) for name in ("alice", "bob", "carol"))

    def tearDown(self):
        self.carol.api("POST", "/v1/jobs/remove", {"constraint": "true"})
        wait_for(lambda: not self.carol.json("q"), "the queue to empty")

    def hold_reason(self, user, text):
        return user.wait_status(user.submit(text), HELD)["HoldReason"]

    def test_a_job_runs_as_its_owner_with_their_groups(self):
        for universe in "", "universe = parallel\nmachine_count = 1":
            self.alice.gangway("wait", self.alice.submit(shell("id -u; id -G; echo $HOME $USER; touch made", f"output = id\n{universe}")))
            self.assertEqual(self.alice.read("id"), f"{USERS['alice']}\n{USERS['alice']} {TEAM}\n/home/alice alice\n")
            for name in "id", "made":
                self.assertEqual((self.alice.work / name).stat().st_uid, USERS["alice"])

    def test_root_may_not_submit(self):
        self.assertIn("run_as_root = true", self.manager.root.refusal("run", "true"))

    def test_root_runs_only_where_each_host_allows_it(self):
        allowed = "run_as_root = true"
        root = self.network.join("login", "--submit-only", host_config=allowed).root
        self.assertIn("n1 takes no jobs of root", root.refusal("run", "true"))
        lenient = self.network.join("n2", "--cpus", 1, host_config=allowed).root
        self.addCleanup(lenient.gangway, "pool", "stop")
        self.assertEqual(root.gangway("run", "--constraint", 'Machine == "n2"', "--", "id", "-u").stdout, "0\n")

    def test_an_owner_whom_the_node_does_not_know_is_held(self):
        self.node.script("grep -v ^bob: /etc/passwd >/tmp/passwd; mount --bind /tmp/passwd /etc/passwd")
        self.addCleanup(self.node.script, "umount /etc/passwd")
        self.assertIn("n1 has no user named bob", self.hold_reason(self.bob, shell("true")))
        self.alice.gangway("run", "true")

    def test_the_owner_and_the_submit_host_cannot_be_forged_or_edited(self):
        forged = {"Owner": "alice", "SubmitHost": "n1", "SubmitAgent": "n1"}
        status, answer = self.bob.api("POST", "/v1/clusters", {"cluster": {
            "rows": 1, "common": {"Cmd": "/bin/true", "JobStatus": HELD} | forged, "columns": {"OWNER": ['"root"']}}})
        self.assertEqual(status, 200, answer)
        for name, value in forged.items():
            self.assertIn("cannot be edited", self.bob.refusal("edit", answer["cluster"], f'{name.lower()}="{value}"'))
        job = self.bob.job(answer["cluster"])
        self.assertEqual([job[name] for name in forged], ["bob", "manager", "manager"])

    def test_only_the_owner_or_an_admin_changes_a_job_or_reads_its_output(self):
        shared = self.manager.user("alice", DRIVE)
        job = shared.submit(shell("echo private; sleep 600", "output = said\nenvironment = KEY=hidden"))
        wait_for(lambda: shared.gangway("logs", job).stdout == "private\n", "the output to be passed on")
        for words in ("rm", job), ("hold", job), ("edit", job, "Colour=1"), ("logs", job):
            self.assertIn("belongs to alice", self.bob.refusal(*words))
        self.assertEqual(self.bob.api("POST", "/v1/jobs/remove", {"owner": "alice"})[1]["changed"], 0)
        self.assertEqual(self.bob.api("GET", f"/v1/jobs/{job}.0/output")[0], 403)
        for target in "/v1/jobs", "/v1/summary", f"/v1/jobs/{job}.0":
            self.assertNotIn("hidden", json.dumps(self.bob.api("GET", target)))
        for words in ("drain", "n1"), ("resume", "n1"):
            self.assertIn("admin", self.bob.refusal(*words))
        self.assertEqual(self.bob.job(job)["JobStatus"], RUNNING)

        for reader in self.alice, self.carol:
            self.assertEqual(reader.api("GET", f"/v1/jobs/{job}.0/output")[1]["streams"][0]["text"], "private\n")
        self.carol.gangway("hold", job)
        self.assertIn("belongs to alice", self.bob.refusal("release", job))
        self.manager.root.gangway("rm", job)

    def test_a_job_cannot_reach_that_of_another_user(self):
        job = self.alice.submit(shell("echo $$ $_CONDOR_SCRATCH_DIR $GANGWAY_ATTEMPT; sleep 600", "output = where\nstream_output = true"))
        pid, scratch, attempt = wait_for(lambda: self.alice.read("where").split(), "the job to start")
        for script, refusal in ((f"kill {pid}", "not permitted"), (f"cat {scratch}/.job.ad", "Permission denied"),
                                (f"cat /proc/{pid}/environ", "Permission denied"),
                                (f"cat {HOME}/agents/n1/identity.pem", "Permission denied"),
                                (f"GANGWAY_ATTEMPT={attempt} condor_chirp set_job_attr Colour 1", "another user's")):
            self.assertIn(refusal, self.bob.refusal("run", "--", "sh", "-c", script))
        self.assertNotIn("Colour", self.alice.job(job))
        self.alice.gangway("rm", job)
        wait_for(lambda: not self.node.path(scratch).exists(), "the sandbox to be removed")

    def test_a_link_or_a_path_gains_nothing(self):
        secret = self.alice.write("secret", "alice's own\n")
        self.bob.run("ln", "-sf", "/home/alice/secret", "link")
        unchecked = "skip_filechecks = true\n"
        for more in ("transfer_input_files = link", f"transfer_input_files = {HOME}/negotiator/authority.pem",
                     "transfer_input_files = /proc/self/maps", "output = link", "output = link\nstream_output = true",
                     'transfer_output_remaps = "made = link"', "should_transfer_files = NO\noutput = /home/alice/out"):
            with self.subTest(more):
                self.assertIn("Permission denied", self.hold_reason(self.bob, shell("echo new | tee made", unchecked + more)))
        self.bob.gangway("wait", self.bob.submit(shell("true", "log = link")))
        viewed = self.bob.submit(shell("true", "output = link\nhold = true"))
        stream = self.bob.api("GET", f"/v1/jobs/{viewed}.0/output")[1]["streams"][0]
        self.assertEqual(stream["text"], "")
        self.assertIn("Permission denied", stream["problem"])
        self.assertEqual(secret.read_text(), "alice's own\n")

    def test_the_portal_acts_as_the_user_who_signed_in(self):
        job = self.alice.submit(shell("echo private", "output = shown"))
        self.alice.gangway("wait", job)
        for user, expected in (self.alice, "private"), (self.bob, "only alice and admins"):
            site, _, link = user.api("POST", "/v1/portal/links")[1]["url"].partition("/#sign-in=")
            session = json.loads(user.run("curl", "-sS", "--data", link, f"{site}/portal/session").stdout)["session"]
            self.assertIn(expected, user.run("curl", "-sS", "--header", f"Authorization: Bearer {session}",
                                             f"{site}/portal/jobs/{job}.0/output").stdout)
        self.assertEqual(self.bob.api("POST", "/v1/portal/stop")[0], 403)

    def test_a_hosts_state_is_closed_to_its_users(self):
        self.alice.gangway("wait", self.alice.submit(shell("echo streamed", "output = out\nstream_output = true\nlog = log")))
        for host, expected in (self.manager, set()), (self.node, {"agents/n1/host.xml"}):
            files = host.script(f"find {HOME} -type f").split()
            said = host.user("bob").run("sh", "-c", 'for file; do [ ! -r "$file" -a ! -w "$file" ] || echo "$file"; done', "sh", *files)
            reached = {path.removeprefix(f"{HOME}/") for path in said.stdout.split()}
            self.assertEqual(reached - {"host.toml", "pool.toml"}, expected)

    def test_a_user_has_a_limit_of_jobs(self):
        self.alice.submit(SLEEPER + "hold = true\nqueue 15")
        self.assertIn("limit of 20", self.alice.refusal("submit", "job.sub"))
        self.bob.submit(SLEEPER + "hold = true\nqueue 15")

    def test_a_user_with_silent_connections_delays_nobody_else(self):
        # Another user could not follow the path into the host.
        home = os.open(self.manager.path(HOME), os.O_PATH)
        self.addCleanup(os.close, home)
        silent = [self.enterContext(socket.socket(socket.AF_UNIX)) for _ in range(256)]
        os.seteuid(USERS["bob"])
        try:
            for connection in silent:
                connection.connect(f"/proc/self/fd/{home}/api.sock")
                connection.send(b"POST /v1/clusters HTTP/1.1\r\ncontent-length: 1000\r\n\r\n{")
        finally:
            os.seteuid(0)
        self.assertIn("256 connections", self.bob.refusal("q"))
        self.assertEqual(self.alice.gangway("run", "echo", "served").stdout, "served\n")
        silent.pop().close()
        wait_for(lambda: self.bob.gangway("q", status=None).returncode == 0, "a connection to be free")


if __name__ == "__main__":
    unittest.main()
