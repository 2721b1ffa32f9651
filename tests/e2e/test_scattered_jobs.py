"""Changes of every other job of a sweep, and jobs that all differ, in a joined pool."""

import os
import re
import signal
import unittest
from typing import Any

from hosts import Host, HostsTest, Login
from pool import HELD, IDLE, is_alive, wait_for

# More than one slice of a change.
JOBS = 6000


class ScatteredJobs(HostsTest):
    manager: Host
    alice: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network()
        cls.manager = network.manager(config="[limits]\nlicence = 1\n")
        for name in "n1", "n2":
            network.join(name, "--cpus", 1)
        cls.alice = cls.manager.user("alice")

    def tearDown(self) -> None:
        self.alice.empty()

    def change(self, verb: str, **body: Any) -> int:
        status, answer = self.alice.api("POST", f"/v1/jobs/{verb}", body)
        self.assertEqual((status, answer.get("problems")), (200, []), answer)
        return int(answer["changed"])

    def crash_negotiator(self) -> None:
        root = self.manager.root
        pid = next(daemon["pid"] for daemon in root.json("pool", "status") if daemon["role"] == "negotiator")
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not is_alive(pid), "the negotiator to die")
        root.gangway("pool", "start")
        wait_for(lambda: self.alice.api("GET", "/v1/totals")[0] == 200, "the negotiator to answer")

    def test_scattered_changes_outlast_a_crash_and_reach_the_history(self) -> None:
        alice = self.alice
        sweep = alice.submit(f"executable = /bin/true\nrequirements = false\nlog = log\n+Seed = $(Process)\nqueue {JOBS}")
        alice.gangway("edit", "--constraint", "ProcId % 2 == 0", "Parity", '"even"')
        self.assertEqual(self.change("hold", constraint="Seed % 3 == 0"), JOBS // 3)
        self.assertEqual(self.change("release", constraint='Parity == "even"'), JOBS // 6)
        self.crash_negotiator()
        procs = [*range(6), *range(JOBS - 6, JOBS)]
        expected = [(HELD if proc % 6 == 3 else IDLE, None if proc % 2 else "even", proc) for proc in procs]
        ads = [alice.job(f"{sweep}.{proc}") for proc in procs]
        self.assertEqual([(ad["JobStatus"], ad.get("Parity"), ad["Seed"]) for ad in ads], expected)

        self.assertEqual(self.change("remove", all=True), JOBS)
        self.crash_negotiator()
        self.assertEqual(alice.json("q"), [])
        self.assertEqual([alice.job(f"{sweep}.{proc}").get("Parity") for proc in procs], [each[1] for each in expected])
        self.assertEqual(alice.api("POST", "/v1/jobs/wait", {"ids": [str(sweep)]})[1]["removed"], JOBS)
        events = re.findall(rf"^(\d+) \(0*{sweep}\.(\d+)\.", alice.read("log"), re.MULTILINE)
        for kind, step in ("012", 3), ("013", 6), ("009", 1):
            self.assertEqual([int(proc) for code, proc in events if code == kind], list(range(0, JOBS, step)), kind)

    def test_a_large_removal_frees_no_slot_for_the_jobs_that_it_has_yet_to_reach(self) -> None:
        alice = self.alice
        sweep = alice.submit(f"executable = /bin/sleep\narguments = 1000\nqueue {JOBS}")
        for proc in 0, 1:
            alice.wait_status(f"{sweep}.{proc}", 2)
        self.assertEqual(self.change("edit", constraint="ProcId % 2 == 0", set={"Even": "true"}), JOBS // 2)
        cursor = alice.api("GET", "/v1/transitions")[1]["next"]
        self.assertEqual(self.change("remove", all=True), JOBS)
        status, page = alice.api("GET", f"/v1/transitions?after={cursor}")
        self.assertEqual((status, page["transitions"][0]["first"]), (200, 2))

    def test_retry_releases_the_failures_among_jobs_in_many_states(self) -> None:
        alice = self.alice
        sweep = alice.submit("executable = /bin/true\nrequirements = false\n"
                             "periodic_hold = ProcId % 2 == 1 && NumHolds =!= 1\nqueue 40")
        alice.wait_status(f"{sweep}.39", HELD)
        self.assertEqual(self.change("retry", ids=[str(sweep)], memory=77), 20)
        self.assertEqual([(job["JobStatus"], job["RequestMemory"] == 77) for job in alice.json("q")],
                         [(IDLE, proc % 2 == 1) for proc in range(40)])

    def test_jobs_that_name_their_node_and_wait_for_one_limit_run_there_in_their_order(self) -> None:
        alice = self.alice
        sweep = alice.submit("executable = /bin/true\nconcurrency_limits = licence\n"
                             'requirements = Machine == strcat("N", 1 + ProcId % 2)\nqueue 14')
        alice.gangway("wait", sweep)
        ended = reversed(alice.json("history", sweep))
        self.assertEqual([(job["ProcId"], job["LastRemoteHost"]) for job in ended],
                         [(proc, f"n{1 + proc % 2}") for proc in range(14)])


if __name__ == "__main__":
    unittest.main()
