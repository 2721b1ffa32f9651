"""A whole pool: a manager, two submit hosts and four nodes that share no files and speak only TCP."""

import shutil
import unittest

from hosts import HostsTest
from mpi_programs import example, gang
from pool import RUNNING

NODES = ["n1", "n2", "n3", "n4"]


class RealPool(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.network = cls.class_network()
        cls.manager = cls.network.manager()
        cls.alice = cls.network.join("east", "--submit-only").user("alice")
        cls.bob = cls.network.join("west", "--submit-only").user("bob")
        cls.nodes = [cls.network.join(name, "--cpus", 2) for name in NODES]

    def test_two_users_run_gangs_and_single_jobs_from_two_hosts(self):
        clusters = {}
        for user in self.alice, self.bob:
            shutil.copy(example("ring"), user.work)
            user.write("words", f"words of {user.name}\n")
            user.write("single", '#!/bin/sh\necho "$(id -un) on $(hostname)"\ntr a-z A-Z <words >"result.$1"')
            clusters[user] = [
                user.submit(gang("ring", "10", slots=4, per_node=1, more="log = events")),
                user.submit("executable = single\narguments = $(Process)\ntransfer_input_files = words\n"
                            "output = single.$(Process)\nlog = events\nqueue 4")]

        for user, own in clusters.items():
            user.gangway("wait", *own)
            said = user.read("out")
            self.assertIn("ring of 4 ranks on 4 nodes: token 60, allreduce 60: ok", said, user.read("err"))
            self.assertCountEqual([line.split()[3] for line in said.splitlines() if line.startswith("rank")], NODES)
            for proc in range(4):
                job = user.job(f"{own[1]}.{proc}")
                self.assertEqual((job["Owner"], job["SubmitHost"]), (user.name, user.host.name))
                self.assertEqual(user.read(f"single.{proc}"), f"{user.name} on {job['LastRemoteHost']}\n")
                self.assertEqual(user.read(f"result.{proc}"), f"WORDS OF {user.name.upper()}\n")
            self.assertEqual(user.read("events").count("Job terminated"), 5)
            self.assertEqual({(user.work / name).stat().st_uid for name in ("out", "events", "result.0")}, {user.uid})
            # Nothing of it reached a home on any other host.
            for host in set(self.network.hosts.values()) - {user.host}:
                self.assertEqual(list(host.path(user.directory).iterdir()), [], host.name)

        live = self.bob.gangway("run", "-N", 4, "--", "./ring", 10).stdout
        self.assertIn("ring of 4 ranks on 4 nodes: token 60, allreduce 60: ok", live)

    def test_a_user_may_not_act_on_the_job_of_another(self):
        job = self.alice.submit("executable = /bin/sleep\narguments = 600\noutput = slept\nqueue")
        self.addCleanup(self.alice.gangway, "rm", job)
        self.alice.wait_status(job, RUNNING)
        for words in ("rm", job), ("hold", job), ("edit", job, "RequestCpus=2"), ("logs", job):
            self.assertIn("belongs to alice", self.bob.refusal(*words))
        self.assertEqual(self.bob.job(job)["JobStatus"], RUNNING)

    def test_a_host_with_the_wrong_token_is_refused(self):
        stranger = self.network.host("stranger").root
        other = self.network.host("other").root
        other.gangway("pool", "init", "--user", "gangway", "--no-start")
        stranger.write("token", other.gangway("pool", "token").stdout)
        self.assertIn("token", stranger.refusal("pool", "join", self.manager.address, "--token-file", "token"))
        self.assertEqual([node["Machine"] for node in self.alice.json("status")], NODES)


if __name__ == "__main__":
    unittest.main()
