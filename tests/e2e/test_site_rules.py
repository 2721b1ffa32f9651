"""The site's rules, as ordinary users and an admin meet them in a pool of several hosts."""

import json
import time
import unittest

from hosts import HostsTest
from pool import HELD, IDLE, RUNNING, wait_for

SLEEPER = "executable = /bin/sleep\narguments = 600\ntransfer_executable = false\n"
RULES = """
admins = "carol"
[jobs]
kill_grace = "1s"
[users.bob]
max_cpus = 5
[groups.lab]
members = "@team"
quota = 2
[groups.open]
[queues.main]
default = true
nodes = "n1"
default_time = "1h"
max_time = "2d"
[queues.debug]
nodes = "n2"
max_time = "2s"
default_memory = "200M"
[queues.long]
groups = "lab"
[[nodes]]
names = "n2"
start = 'TARGET.BatchQueue == "debug" || TARGET.AcctGroup =?= "lab"'
"""


class SiteRules(HostsTest):
    """alice and carol are in the Unix group `team`, which the manager does not know. carol is an admin."""

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(shared_home=True)
        cls.manager = cls.network.manager(config=RULES)
        cls.manager.script("grep -v ^team: /etc/group >/tmp/group; mount --bind /tmp/group /etc/group")
        cls.network.join("n1", "--cpus", 4)
        cls.network.join("n2", "--cpus", 4)
        login = cls.network.join("login", "--submit-only")
        cls.alice, cls.bob, cls.carol = (login.user(name) for name in ("alice", "bob", "carol"))

    def tearDown(self) -> None:
        self.carol.api("POST", "/v1/jobs/remove", {"constraint": "true"})
        wait_for(lambda: not self.carol.json("q"), "the queue to empty")

    def status_of(self, node: str) -> str:
        return self.bob.gangway("status", node).stdout.splitlines()[1].split()[1]

    def test_a_queue_gives_its_nodes_and_defaults_and_ends_a_job_at_its_time(self) -> None:
        self.assertEqual(self.bob.gangway("run", "hostname").stdout, "n1\n")
        self.assertEqual(self.bob.gangway("run", "--queue", "debug", "--", "hostname").stdout, "n2\n")
        job = self.bob.wait_status(self.bob.submit(SLEEPER + "batch_queue = Debug\nrequest_cpus = 2\nqueue"), HELD)
        self.assertEqual([job[name] for name in ("BatchQueue", "MaxRuntime", "MemoryProvisioned")], ["debug", 2, 400])
        listed = self.alice.json("queues")
        self.assertEqual([(queue["name"], queue["nodes"], queue["default"]) for queue in listed["queues"]],
                         [("debug", ["n2"], False), ("long", ["n1", "n2"], False), ("main", ["n1"], True)])
        self.assertRegex(self.alice.gangway("queues").stdout, r"(?s)main \(default\) +n1 +1h +2d.*lab \(your default\)")
        self.assertIn("may hold at once: 5 CPUs", self.bob.gangway("queues").stdout)

    def test_a_job_that_breaks_a_rule_is_refused_with_the_queue_that_would_take_it(self) -> None:
        self.assertIn("queue main allows a job at most 2d, and this one asks for 3d; queue long would take it",
                      self.alice.refusal("run", "--time", "3d", "true"))
        self.assertIn("no queue would take it", self.bob.refusal("run", "--time", "3d", "true"))
        self.assertIn("queue long is only for jobs of group lab", self.bob.refusal("run", "--queue", "long", "true"))
        self.assertIn("at most 2d", self.alice.refusal("run", "--estimate", "--time", "3d", "true"))
        self.assertIn("the cap of user bob is 5 CPUs", self.bob.refusal("run", "-n", 6, "true"))
        self.assertEqual(self.carol.json("q"), [])
        self.alice.gangway("run", "--queue", "long", "--time", "3d", "true")

    def test_a_members_jobs_are_under_the_quota_whether_or_not_they_name_the_group(self) -> None:
        first = self.alice.submit(SLEEPER + "queue 2")
        third = self.alice.submit(SLEEPER + "accounting_group = anything\nqueue")
        self.alice.wait_status(f"{first}.1", RUNNING)
        self.assertIn("quota of group lab: 2 of 2 CPUs are in use", self.alice.gangway("why", third).stdout)
        self.assertEqual([self.alice.job(job)["AcctGroup"] for job in (first, third)], ["lab", "lab"])
        self.alice.gangway("run", "--group", "open", "true")
        self.assertEqual(self.alice.json("history", "--limit", 1)[0]["AccountingGroup"], "open.alice")

    def test_a_group_that_is_ignored_is_not_left_in_the_ad(self) -> None:
        self.bob.write("job.sub", SLEEPER + "accounting_group = lab\nhold = true\nqueue")
        said = self.bob.gangway("submit", "--terse", "job.sub")
        self.assertIn("not among that group's members", said.stderr)
        job = self.bob.job(said.stdout.strip())
        self.assertNotIn("AcctGroup", job)
        self.assertEqual(job["AccountingGroup"], "bob")

    def test_only_an_admin_ends_an_admins_hold(self) -> None:
        for more in "periodic_release = true", "hold = true":
            job = self.bob.submit(f"{SLEEPER}{more}\nqueue")
            self.carol.gangway("hold", job)
            self.assertIn("only an admin can release it", self.bob.refusal("release", job))
            self.bob.gangway("release", "--all", status=None)
            self.assertIn("cannot be edited", self.bob.refusal("edit", job, "+HeldByAdmin=undefined"))
            self.assertIn("The admin carol held it", self.bob.gangway("why", job).stdout)
            self.carol.gangway("release", job)
            self.bob.wait_status(job, RUNNING)
            self.bob.gangway("hold", job)
            self.bob.gangway("release", job)

    def test_an_admins_hold_of_a_dag_holds_its_nodes_too(self) -> None:
        self.alice.write("node.sub", SLEEPER + "queue")
        self.alice.write("flow.dag", "JOB A node.sub\n")
        self.alice.gangway("dag", "flow.dag")
        dag, node = wait_for(lambda: len(jobs := self.alice.json("q")) == 2 and [job["ClusterId"] for job in jobs])
        self.assertEqual([self.alice.job(node)[name] for name in ("BatchQueue", "AcctGroup")], ["main", "lab"])
        self.carol.gangway("hold", dag)
        self.alice.wait_status(node, HELD)
        self.assertIn("only an admin can release it", self.alice.refusal("release", node))
        self.carol.gangway("release", dag)
        self.alice.wait_status(node, RUNNING)

    def test_a_job_cannot_raise_its_own_limit(self) -> None:
        self.bob.write("greedy", "#!/bin/sh\ncondor_chirp set_job_attr Mine 50 && ! condor_chirp set_job_attr Mine 5000\n")
        job = self.bob.submit("executable = greedy\nerror = said\nwant_io_proxy = true\n+Mine = 60\nmax_runtime = Mine\nqueue")
        self.bob.gangway("wait", job)
        self.assertIn("would raise the job's time limit", self.bob.read("said"))

    def test_only_an_admin_raises_a_running_jobs_limit_and_the_policy_plans_with_it(self) -> None:
        job = self.alice.submit(SLEEPER + "+Mine = 600\nmax_runtime = Mine\nqueue")
        self.alice.wait_status(job, RUNNING)
        gang = self.bob.submit(SLEEPER + "universe = parallel\nmachine_count = 4\nqueue")

        def wait() -> float:
            return wait_for(lambda: self.bob.json("why", gang)["reservation"])["start"] - time.time()

        self.assertLess(wait(), 601)
        for change in "max_runtime=1h", "max_runtime=0", "+Mine=3600":
            self.assertIn("only an admin can raise its time limit", self.alice.refusal("edit", job, change))
        self.alice.gangway("edit", job, "+Mine=300")
        wait_for(lambda: wait() < 301, "the plan to follow the lower limit")
        self.carol.gangway("edit", job, "max_runtime=30d", "allowed_job_duration=30d")
        wait_for(lambda: wait() > 29 * 86400, "the plan to follow the higher limit")
        self.assertIn("allows a job at most 2d", self.bob.refusal("edit", gang, "max_runtime=3d"))
        self.bob.gangway("edit", gang, "batch_queue=debug", "max_runtime=1s")
        self.bob.wait_status(gang, HELD)
        self.assertEqual(wait_for(lambda: self.bob.job(gang).get("LastRemoteHost"), "the attempt's end"), "n2")

    def test_a_barred_user_starts_nothing(self) -> None:
        job = self.bob.submit(SLEEPER + "hold = true\nqueue")
        local = self.bob.submit(SLEEPER + "universe = local\nhold = true\nqueue")
        self.assertIn("only the pool's admin", self.alice.refusal("admin", "bar", "bob"))
        self.carol.gangway("admin", "bar", "bob", "--reason", "fills the disk")
        self.addCleanup(self.carol.gangway, "admin", "unbar", "bob", status=None)
        self.assertIn("barred you from this pool (fills the disk)", self.bob.refusal("run", "true"))
        self.bob.gangway("release", job, local)
        self.assertIn("barred", self.bob.wait_status(local, HELD)["HoldReason"])
        self.manager.root.gangway("admin", "reload")
        self.alice.gangway("run", "true")
        self.assertIn("is barred by an admin (fills the disk)", self.bob.gangway("why", job).stdout)
        self.assertEqual([bar["user"] for bar in self.carol.json("admin", "bar")], ["bob"])
        self.carol.gangway("admin", "unbar", "bob")
        self.bob.wait_status(job, RUNNING)

    def test_a_reservation_keeps_its_nodes_and_others_backfill_up_to_it(self) -> None:
        self.assertIn("only the pool's admin", self.bob.refusal("reserve", "n1", "--users", "bob", "--for", "1h"))
        self.carol.gangway("reserve", "n1", "--users", "@team", "--in", "30m", "--for", "2h", "--weekly", "--name", "course")
        self.assertIn("n1 is reserved for course", self.carol.refusal("reserve", "--all", "--users", "bob", "--in", "7d", "--for", "1h"))
        job = self.bob.submit(SLEEPER + "queue")
        self.bob.gangway("run", "--time", "10m", "true")
        self.alice.gangway("run", "true")
        self.assertIn("waits until after the reservation course", self.bob.gangway("why", job).stdout)
        self.assertRegex(self.bob.gangway("reserve").stdout, r"course +n1 .* weekly +@team")

        self.carol.gangway("reserve", "n1", "--groups", "lab", "--for", "20m")
        self.assertEqual(self.bob.json("status", "n1")[0]["ReservedFor"], "r1")
        brief = self.bob.submit(SLEEPER + "max_runtime = 60\nqueue")
        self.manager.root.gangway("pool", "stop")
        self.manager.root.gangway("pool", "start")
        wait_for(lambda: self.alice.api("GET", "/v1/caller")[0] == 200, "the submit host to be back")
        self.alice.gangway("run", "true")
        self.assertEqual([self.bob.job(one)["JobStatus"] for one in (job, brief)], [IDLE, IDLE])
        self.carol.gangway("reserve", "--cancel", "r1")
        self.bob.wait_status(brief, RUNNING)
        self.carol.gangway("reserve", "--cancel", "course")
        self.bob.wait_status(job, RUNNING)

    def test_a_node_is_draining_until_its_last_job_has_left(self) -> None:
        job = self.bob.submit(SLEEPER + "queue")
        self.bob.wait_status(job, RUNNING)
        self.addCleanup(self.carol.gangway, "resume", "--all", "--reason", "drained by carol")
        waiting = self.carol.spawn("drain", "n[1-2]", "--wait", "--json")
        wait_for(lambda: self.status_of("n1") == "Draining", "the drain to begin")
        self.assertEqual(self.status_of("n2"), "Drained")
        self.carol.gangway("drain", "n2", "--wait")
        self.assertIsNone(waiting.poll())
        self.bob.gangway("rm", job)
        self.assertEqual(json.loads(waiting.communicate(timeout=60)[0]), {"nodes": ["n1", "n2"], "busy": 0})
        self.assertEqual((waiting.returncode, self.status_of("n1")), (0, "Drained"))
        self.assertNotIn("/bin/sleep 600 ", self.network.host("n1").processes().values())

    def test_waiting_for_a_drain_fails_if_the_node_is_resumed(self) -> None:
        self.bob.wait_status(self.bob.submit(SLEEPER + "queue"), RUNNING)
        waiting = self.carol.spawn("drain", "n1", "--wait")
        wait_for(lambda: self.status_of("n1") == "Draining", "the drain to begin")
        self.carol.gangway("resume", "n1")
        self.assertIn("the drain of n1 has ended", waiting.communicate(timeout=60)[1])
        self.assertEqual(waiting.returncode, 1)

    def test_the_simulator_reads_the_same_rules(self) -> None:
        self.bob.write("rules.toml", 'users."*".max_cpus = 1\n[queues.short]\ndefault = true\nmax_time = 100\nnodes = "node01"\n'
                       '[queues.long]\nmax_time = 1000\nnodes = "node02"\n')
        jobs = [(1, 100), (2, 100), (3, 1000), (3, 1000), (4, 5000)]
        self.bob.write("trace.swf", "".join(f"{at} 0 -1 {run} 1 -1 -1 1 {run} -1 1 {user} -1 -1 -1 -1 -1 -1\n"
                                            for at, (user, run) in enumerate(jobs, 1)))
        replay = self.bob.json("simulate", "trace.swf", "--config", "rules.toml", "--nodes", 3, "--cpus", 2, "--schedule")
        self.assertEqual([job["wait"] for job in replay["schedule"]], [0, 0, 0, 1000])
        self.assertEqual(replay["dropped_by_reason"], {"refused by every queue": 1})


if __name__ == "__main__":
    unittest.main()
