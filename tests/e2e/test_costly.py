"""One user's costly expressions hold that user's cluster or fail that user's command, and nobody else notices."""

import unittest

from hosts import HostsTest, Login, Network
from pool import HELD, IDLE, RUNNING, wait_for

NAME = "patient_0042_tumour_replicate_three_lane_"
BACKTRACKS = f'regexp("^([a-z0-9]+_?)+$", strcat("{NAME}", ProcId, ".fastq"))'
TOO_COSTLY = 5


class Costly(HostsTest):
    network: Network
    alice: Login
    bob: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network()
        manager = cls.network.manager()
        cls.network.join("n1", "--cpus", 2)
        cls.alice, cls.bob = manager.user("alice"), manager.user("bob")

    def tearDown(self) -> None:
        for user in self.alice, self.bob:
            user.gangway("rm", "--all")
        wait_for(lambda: not self.alice.json("q"), "the queue to empty")

    def held_for_cost(self, job: str) -> str:
        ad = wait_for(lambda: (ad := self.alice.job(job)).get("HoldReasonCode") == TOO_COSTLY and ad, f"{job} to be held")
        return str(ad["HoldReason"])

    def test_the_cluster_is_held_and_the_others_run_on(self) -> None:
        sleeper = self.bob.submit("executable = /bin/sleep\narguments = 600\nqueue")
        self.bob.wait_status(sleeper, RUNNING)
        for attribute, lines in (("PeriodicRemove", f"hold = true\nperiodic_remove = {BACKTRACKS} && time() > 0"),
                                 ("Requirements", f"requirements = !{BACKTRACKS}"),
                                 ("RequestMemory", f"request_memory = {BACKTRACKS} ? 64 : 32"),
                                 ("OnExitHold", f"on_exit_hold = {BACKTRACKS}")):
            with self.subTest(attribute):
                cluster = self.alice.submit(f"executable = /bin/true\n{lines}\nqueue 20000")
                self.bob.gangway("run", "true")
                self.assertIn(f"{attribute} is too costly", self.held_for_cost(f"{cluster}.19999"))
                self.assertIn("too costly", self.alice.gangway("why", f"{cluster}.19999").stdout)
                self.alice.gangway("rm", cluster)
        job = self.bob.job(sleeper)
        self.assertEqual((job["JobStatus"], job["NumJobStarts"]), (RUNNING, 1))

    def test_an_edit_can_make_a_cluster_too_costly_and_can_mend_it(self) -> None:
        cluster = self.alice.submit("executable = /bin/true\nrequirements = false\nqueue 3")
        self.alice.gangway("edit", cluster, f"Requirements={BACKTRACKS}")
        self.held_for_cost(f"{cluster}.2")
        self.alice.gangway("edit", cluster, "Requirements=true")
        self.alice.gangway("release", cluster)
        self.alice.gangway("wait", cluster)

    def test_a_costly_constraint_is_an_error_and_changes_nothing(self) -> None:
        cluster = self.alice.submit("executable = /bin/true\nrequirements = false\nqueue 20000")
        constraint = f"ProcId < 10000 || !{BACKTRACKS}"
        for verb in "rm", "hold":
            self.assertIn(f"too costly to evaluate for job {cluster}.10000", self.alice.refusal(verb, "--constraint", constraint))
        self.assertEqual(self.alice.job(cluster)["JobStatus"], IDLE)
        self.assertIn("too costly", self.bob.refusal("q", "--json", "--constraint", BACKTRACKS))
        self.assertIn("too costly", self.bob.refusal("status", "--constraint", BACKTRACKS.replace("ProcId", "Machine")))

    def test_a_cheap_constraint_reaches_every_job_of_a_large_cluster(self) -> None:
        cluster = self.alice.submit("executable = /bin/true\nrequirements = false\nqueue 50000")
        answer = self.alice.api("POST", "/v1/jobs/hold", {"constraint": "ProcId % 25000 > 0"})
        self.assertEqual(answer, (200, {"changed": 49998, "problems": []}))
        self.assertEqual([self.alice.job(f"{cluster}.{proc}")["JobStatus"] for proc in (25000, 49999)], [IDLE, HELD])

    def test_what_is_read_at_every_step_cannot_be_an_expression(self) -> None:
        cluster = self.alice.submit("executable = /bin/true\nhold = true\nqueue")
        self.assertIn("Iwd cannot be an expression", self.alice.refusal("edit", cluster, 'Iwd=strcat("/", ProcId)'))


if __name__ == "__main__":
    unittest.main()
