"""Dependencies, retries and the local universe, as an ordinary user of a joined pool."""

import os
import signal
import unittest

from hosts import Host, HostsTest, Login
from pool import COMPLETED, HELD, IDLE, RUNNING, is_alive, wait_for

DEPENDENCY = 110
# Notes its start, waits while NAME.gate exists, and fails while NAME.bad does.
STEP = """
    #!/bin/sh
    echo "$1" >>starts
    while [ -e "$1.gate" ]; do sleep 0.05; done
    [ ! -e "$1.bad" ]
"""


class Dependencies(HostsTest):
    manager: Host
    alice: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        cls.manager = network.manager()
        network.join("n1", "--cpus", 4, "--memory", "4G")

    def setUp(self) -> None:
        name = self.id().rpartition(".")[2]
        home = self.manager.user("alice")
        home.write(f"{name}/step", STEP)
        self.alice = self.manager.user("alice", home.directory / name)
        self.addCleanup(self.alice.empty)

    def step(self, name: str, *words: object, lines: str = "", count: int = 1) -> int:
        return self.alice.submit(f"executable = step\narguments = {name}\n{lines}\nqueue {count}", *words)

    def starts(self) -> list[str]:
        return self.alice.read("starts").split()

    def touch(self, *names: str) -> None:
        for name in names:
            self.alice.write(name, "")

    def remove(self, *names: str) -> None:
        for name in names:
            (self.alice.work / name).unlink()

    def restart(self, program: str) -> None:
        pid = next(pid for pid, command in self.manager.processes().items() if program in command)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not is_alive(pid), f"{program} to die")
        self.manager.root.gangway("pool", "start")

    def test_each_kind_waits_and_why_names_the_parent(self) -> None:
        self.touch("a.gate")
        parent = self.step("a")
        success, either = self.step("ok", "--after", parent), self.step("any", lines=f"after_any = {parent}")
        failure = self.step("failure", "--after-failure", f"{parent}.0")
        self.alice.gangway("wait", self.step("start", "--after-start", parent))
        self.assertIn(f"it waits for cluster {parent} to succeed", self.alice.gangway("why", success).stdout)
        self.assertEqual([reason["kind"] for reason in self.alice.json("why", either)["ineligible"]], ["dependency"])
        self.assertEqual(sorted(self.starts()), ["a", "start"])

        self.remove("a.gate")
        self.alice.gangway("wait", success, either)
        held = self.alice.wait_status(failure, HELD)
        self.assertEqual(held["HoldReasonCode"], DEPENDENCY)
        self.assertIn(f"job {parent}.0 to fail, but that has succeeded", held["HoldReason"])
        self.alice.gangway("release", failure)
        self.alice.wait_status(failure, HELD)
        self.alice.gangway("edit", failure, "DependenciesMet=true")
        self.alice.gangway("wait", failure)
        self.assertEqual(sorted(self.starts()), ["a", "any", "failure", "ok", "start"])

    def test_a_chain_behind_a_failure_is_held_until_a_retry_succeeds(self) -> None:
        self.touch("a.bad")
        first = self.step("a")
        self.alice.gangway("wait", first, status=1)
        second = self.step("b", lines=f"after = {first}")
        third = self.step("c", "--after", second)
        self.assertIn(f"job {first}.0 has failed", self.alice.gangway("wait", second, status=1).stderr)
        self.assertIn(f"job {second}.0 is held", self.alice.gangway("wait", third, status=1).stderr)
        self.alice.gangway("run", "--after-failure", first, "./step", "mend")

        self.restart("gangway-negotiator")
        self.alice.gangway("retry", first, "--wait", status=1)
        self.alice.wait_status(second, HELD)
        self.remove("a.bad")
        self.alice.gangway("retry", first)
        self.alice.gangway("wait", third)
        self.assertEqual(self.starts(), ["a", "mend", "a", "a", "b", "c"])
        self.assertEqual([(job["ExitCode"], job["NumRetries"]) for job in self.alice.json("history", first)], [(0, 2)])
        self.assertEqual([one["exit_code"] for one in self.alice.api("GET", f"/v1/jobs/{first}.0/attempts")[1]["attempts"]], [1, 1, 0])

    def test_counterparts_go_one_by_one_and_a_retry_takes_only_the_failed(self) -> None:
        self.touch("pear.bad", "plum.gate")
        fruit = self.alice.submit("executable = step\narguments = $(Item)\nlog = fruit.log\nqueue in apple pear plum fig")
        jam = self.step("jam$(Process)", "--after-each", fruit, count=4)
        self.alice.gangway("wait", f"{jam}.0", f"{jam}.3")
        self.alice.wait_status(f"{jam}.1", HELD)
        self.assertEqual(self.alice.job(f"{jam}.2")["JobStatus"], IDLE)
        self.assertIn(f"waits for job {fruit}.2 to succeed", self.alice.gangway("why", f"{jam}.2").stdout)
        self.assertIn("belongs to alice", self.manager.user("bob").refusal("retry", fruit))

        self.remove("pear.bad", "plum.gate")
        self.assertEqual(self.alice.json("retry", fruit, "--mem", "700M", "--time", "1h"), {"changed": 1, "problems": []})
        self.alice.gangway("wait", fruit, jam)
        self.assertEqual(sorted(self.starts()), ["apple", "fig", "jam0", "jam1", "jam2", "jam3", "pear", "pear", "plum"])
        pear = self.alice.job(f"{fruit}.1")
        self.assertEqual((pear["GrantedMemory"], pear["MaxRuntime"]), (700, 3600))
        self.assertIn("nothing to retry", self.alice.refusal("retry", fruit))

    def test_a_retry_gives_a_job_that_ran_out_of_time_more(self) -> None:
        self.touch("slow.gate")
        slow = self.step("slow", lines="max_runtime = 1")
        child = self.step("child", "--after-any", slow)
        self.assertIn(f"job {slow}.0 is held after a failure", self.alice.wait_status(child, HELD)["HoldReason"])
        self.remove("slow.gate")
        self.alice.gangway("retry", slow, "--time", "10m")
        self.alice.gangway("wait", slow, child)
        self.assertEqual(self.starts()[-2:], ["slow", "child"])

    def test_a_wrong_parent_is_refused(self) -> None:
        two = self.step("a", count=2)
        self.alice.write("three.sub", "executable = step\nqueue 3")
        for words, said in [(["--after", "999999"], "no job 999999"), (["--after", f"{two}.2"], f"no job {two}.2"),
                            (["--after", ""], "no job is named"), (["--after-each", two], "has only 2"),
                            (["after=$(unset)"], "expands to nothing"), ([f"after={two}.$(Process)"], "after_each")]:
            with self.subTest(words):
                self.assertIn(said, self.alice.refusal("submit", "three.sub", *words))

    def test_a_file_keeps_a_macro_of_its_own_that_is_called_after(self) -> None:
        self.alice.gangway("wait", self.step("$(after)", lines="after = 2020"))
        self.assertEqual(self.starts(), ["2020"])

    def test_a_local_job_runs_on_the_submit_host_as_its_owner_and_outlasts_the_daemons(self) -> None:
        self.touch("here.gate")
        self.alice.write("where", "#!/bin/sh\necho $(id -un) $(hostname) $PWD\n./step here\nexit 3")
        job = self.alice.submit("universe = local\nexecutable = where\noutput = where.out\nqueue")
        wait_for(self.starts, "it to start")
        self.restart("gangway-agent")
        self.restart("gangway-negotiator")
        self.assertEqual(self.alice.wait_status(job, RUNNING)["RemoteHost"], "manager")
        self.assertEqual([node["Name"] for node in self.alice.json("status")], ["slot1@n1"])
        self.remove("here.gate")
        ended = self.alice.wait_status(job, COMPLETED)
        self.assertEqual((ended["ExitCode"], ended["NumJobStarts"], self.starts()), (3, 1, ["here"]))
        self.assertEqual(self.alice.read("where.out"), f"alice manager {self.alice.directory}\n")

    def test_local_jobs_are_limited_in_number_and_stopped_like_others(self) -> None:
        jobs = self.alice.submit("universe = local\nexecutable = /bin/sleep\narguments = 600\nqueue 51")
        self.alice.wait_status(f"{jobs}.49", RUNNING)
        self.assertIn("up to 50 such jobs", self.alice.gangway("why", f"{jobs}.50").stdout)
        self.alice.gangway("hold", f"{jobs}.0")
        self.alice.wait_status(f"{jobs}.50", RUNNING)
        self.alice.empty()
        self.assertEqual([command for command in self.manager.processes().values() if "sleep 600" in command], [])


if __name__ == "__main__":
    unittest.main()
