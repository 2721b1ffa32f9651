"""Which jobs and nodes a command reaches, in a joined pool of several users with untouched settings."""

import unittest

from hosts import PROGRAMS, HostsTest, Login
from pool import HELD, IDLE, RUNNING, wait_for

WAITING = "executable = /bin/true\nrequirements = false\n"


def condor(user: Login, tool: str, *words: object, status: int = 0) -> str:
    result = user.run(PROGRAMS / "compat" / f"condor_{tool}", *words, status=status)
    return result.stdout + result.stderr


class Selections(HostsTest):
    root: Login
    alice: Login
    bob: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network()
        manager = network.manager()
        for name in "n1", "n2":
            network.join(name, "--cpus", 1)
        cls.root, cls.alice, cls.bob = manager.root, manager.user("alice"), manager.user("bob")

    def tearDown(self) -> None:
        condor(self.root, "rm", "-all")
        wait_for(lambda: not self.root.json("q"), "the queue to empty")

    def values(self, attribute: str = "JobStatus") -> list[object]:
        return [job.get(attribute) for job in self.root.json("q")]

    def test_a_constraint_narrows_users_clusters_and_jobs(self) -> None:
        cluster = self.alice.submit(f"{WAITING}queue 3")
        self.bob.submit(f"{WAITING}queue 2")
        condor(self.root, "hold", "alice", "-constraint", "ProcId > 0", "-constraint", "ProcId < 2")
        self.assertEqual(self.values(), [IDLE, HELD, IDLE, IDLE, IDLE])
        self.assertIn("Couldn't find", condor(self.root, "rm", f"{cluster}.0", "-constraint", "JobStatus == 5", status=1))
        condor(self.root, "hold", "bob")
        condor(self.root, "release", cluster, "-constraint", "ProcId == 1")
        self.assertEqual(self.values(), [IDLE, IDLE, IDLE, HELD, HELD])
        self.assertIn("twice", self.root.refusal("rm", "--constraint", "JobStatus == 5", "--constraint", "true"))
        condor(self.root, "rm", "-held")
        self.assertEqual(self.values("Owner"), ["alice"] * 3)

    def test_all_is_every_job_that_the_caller_may_change(self) -> None:
        for user in self.alice, self.bob:
            user.submit(f"{WAITING}queue")
        condor(self.bob, "hold", "-all")
        self.assertEqual(self.values(), [IDLE, HELD])
        condor(self.root, "hold", "-all")
        self.assertEqual(self.values(), [HELD, HELD])

    def test_forcex_removes_no_job(self) -> None:
        cluster = self.alice.submit("executable = /bin/sleep\narguments = 600\nqueue")
        self.alice.wait_status(cluster, RUNNING)
        for what in "-all", cluster, f"{cluster}.0", "alice":
            self.assertIn("being removed already", condor(self.alice, "rm", "-forcex", what, status=1))
        self.assertIn("only valid with condor_rm", condor(self.alice, "hold", "-forcex", cluster, status=1))
        self.assertEqual(self.values(), [RUNNING])

    def test_qedit_changes_the_jobs_that_meet_every_restriction(self) -> None:
        hers, his = self.alice.submit(f"{WAITING}queue 2"), self.bob.submit(f"{WAITING}queue")
        self.root.write("edits", "Mark = 1\n")
        condor(self.root, "qedit", "-owner", "alice", "-jobids", f"{hers}.1,{his}", "-edits", "edits")
        self.assertIn("give the ids first", condor(self.root, "qedit", hers, "Mark", 2, his, status=1))
        self.assertEqual(self.values("Mark"), [None, 1, None])

    def test_eval_is_judged_for_each_job_of_a_table(self) -> None:
        self.alice.write("runs.csv", '"";"Node name";"keep"\n"1";"n2";1\n"2";"n1";1\n"3";"n1";0\n')
        cluster = self.alice.submit('executable = /bin/true\n+Want = "$(Node_name)"\n+Keep = $(keep)\nhold = true\n'
                                    'requirements = Machine == eval("Want")\nqueue from TABLE runs.csv')
        self.alice.gangway("rm", "--constraint", 'MY["Keep"] == 0')
        self.alice.gangway("release", cluster)
        self.alice.gangway("wait", f"{cluster}.0", f"{cluster}.1")
        self.assertEqual([self.alice.job(f"{cluster}.{proc}").get("LastRemoteHost") for proc in range(3)], ["n2", "n1", None])

    def test_maintenance_does_not_return_a_broken_node(self) -> None:
        root = self.root
        root.gangway("drain", "n1", "--reason", "bad fan")
        root.gangway("drain", "--all", "--in", "7d", "--for", "4h", "--reason", "power")
        root.gangway("drain", "--all", "--reason", "upgrade")
        self.assertIn("n1: bad fan; upgrade", self.alice.gangway("status").stdout)
        self.assertIn("n1 (bad fan)", root.gangway("resume", "--all").stdout)
        job = self.alice.submit('executable = /bin/true\nrequirements = Machine == "n1"\nqueue')
        self.assertIn("drained by an admin (bad fan)", self.alice.gangway("why", job).stdout)
        root.gangway("resume", "n1")
        self.alice.gangway("wait", job)
        self.assertEqual([(drain["node"], drain["reason"]) for drain in root.json("drain")], [("n1", "power"), ("n2", "power")])
        root.gangway("resume", "--all", "--reason", "power")
        self.assertEqual(root.json("drain"), [])


if __name__ == "__main__":
    unittest.main()
