"""Following jobs' transitions from a cursor, and what their attempts were granted and used."""
import json
import signal
import unittest
from concurrent.futures import ThreadPoolExecutor

from hosts import PROGRAMS, HostsTest
from leaders import leader, needs_etcd
from pool import COMPLETED, HELD, RUNNING, PoolTest, Session, wait_for

ON_HOLD = "executable = /bin/true\nhold = true\n"
# Holds 100 MiB and has used half a second of CPU when it writes the file, and then runs until that is gone.
HOG = """
    #!/usr/bin/python3
    import os, time
    held = b"x" * (100 << 20)
    while time.process_time() < 0.5:
        pass
    open("hogging", "w").close()
    while os.path.exists("hogging"):
        time.sleep(0.05)
    """


def follow(user: Session, query: str = "") -> dict:
    status, answer = user.api("GET", "/v1/transitions?" + query)
    assert status == 200, answer
    return answer


def kinds_until_end(user: Session, cursor: str, query: str) -> list[str]:
    seen: list[dict] = []
    while not (seen and seen[-1]["ended"]):
        answer = follow(user, f"after={cursor}&{query}")
        assert answer["transitions"], "it has answered without a transition"
        cursor = answer["next"]
        seen += answer["transitions"]
    return [each["kind"] for each in seen]


class Cursors(PoolTest):
    POOL = ["--nodes", "1", "--cpus", "2"]

    def test_a_span_is_one_transition_and_is_cut_to_the_jobs_that_are_named(self):
        cursor = follow(self.pool)["next"]
        cluster = self.pool.submit(ON_HOLD + "queue 150000")
        self.pool.gangway("rm", cluster)
        whole = follow(self.pool, f"after={cursor}")["transitions"]
        self.assertEqual([(each["kind"], each["from"], each["to"], each["count"], each["ended"]) for each in whole],
                         [("submitted", None, "idle", 150000, False), ("held", "idle", "held", 150000, False),
                          ("removed", "held", "removed", 150000, True)])
        page = follow(self.pool, f"after={cursor}&ids={cluster}.7&limit=2")
        self.assertEqual([(each["first"], each["count"], each.get("hold_code")) for each in page["transitions"]],
                         [(7, 1, None), (7, 1, 15)])
        self.assertEqual(follow(self.pool, f"after={page['next']}")["transitions"], whole[2:])

    def test_a_request_ends_empty_at_its_timeout_and_a_bad_one_is_refused(self):
        cursor = follow(self.pool)["next"]
        self.assertEqual(follow(self.pool, f"after={cursor}&timeout=1"), {"transitions": [], "next": cursor})
        for query, status in [("after=x", 400), ("after=-1", 400), ("timeout=soon", 400), ("limit=0", 400), ("ids=x", 400),
                              ("constraint=true", 400), (f"after={int(cursor) + 1}", 410)]:
            self.assertEqual(self.pool.api("GET", "/v1/transitions?" + query)[0], status, query)

    def outlasts(self, pool, fault):
        cluster = pool.submit(ON_HOLD + "queue")
        cursor = follow(pool)["next"]
        pool.gangway("edit", cluster, "Note=1")
        fault()
        pool.gangway("release", cluster)
        self.assertEqual(kinds_until_end(pool, cursor, f"ids={cluster}"), ["edited", "released", "started", "completed"])

    def test_a_cursor_outlasts_a_crash(self):
        pool = self.new_pool(*self.POOL)
        self.outlasts(pool, lambda: (pool.kill("negotiator"), pool.start()))

    @needs_etcd
    def test_a_cursor_outlasts_a_failover(self):
        pool = self.new_pool(*self.POOL, "--ha")
        self.outlasts(pool, lambda: pool.kill(leader(pool), signal.SIGTERM))

    def test_a_cursor_from_before_a_restore_is_refused(self):
        pool = self.new_pool(*self.POOL)
        pool.submit(ON_HOLD + "queue")
        pool.gangway("admin", "backup", "backup")
        cursor = follow(pool)["next"]
        pool.stop()
        pool.gangway("admin", "restore", "backup")
        pool.start()
        pool.submit(ON_HOLD + "queue")
        self.assertEqual(pool.api("GET", f"/v1/transitions?after={cursor}")[0], 410)
        self.assertEqual([each["kind"] for each in follow(pool, "after=oldest")["transitions"]], ["submitted", "held"])


class Joined(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        manager = network.manager()
        network.join("n1")
        cls.alice, cls.bob = manager.user("alice"), manager.user("bob")

    def test_a_follower_is_woken_by_its_own_jobs_and_sees_no_environment(self):
        cursor = follow(self.alice)["next"]
        with ThreadPoolExecutor() as threads:
            kinds = threads.submit(kinds_until_end, self.alice, cursor, "owner=alice")
            self.bob.submit("executable = /bin/true\nenvironment = TOKEN=secret\nqueue", "--wait")
            self.alice.submit("executable = /bin/false\nqueue")
            self.assertEqual(kinds.result(), ["submitted", "started", "completed"])
        everyones = follow(self.alice, f"after={cursor}")["transitions"]
        self.assertEqual([(each["owner"], each["exit_code"]) for each in everyones if each["ended"]], [("bob", 0), ("alice", 1)])
        self.assertNotIn("secret", json.dumps(everyones))

    def test_usage_shows_while_a_job_runs_and_for_each_attempt_afterwards(self):
        alice = self.alice
        alice.write("hog", HOG)
        cluster = alice.submit("executable = hog\nrequest_memory = 300\nqueue")
        job = wait_for(lambda: (ad := alice.job(cluster)).get("MemoryUsage", 0) >= 100 and
                       ad["RemoteUserCpu"] + ad["RemoteSysCpu"] > 0.4 and ad, "a measurement")
        self.assertEqual(job["JobStatus"], RUNNING)
        self.assertGreater(job["RunSeconds"], 0.4)
        self.assertRegex(alice.gangway("q").stdout, r"CPU TIME +MEMORY.*\n.* running .* [\d.]+s +1\d\d MiB +n1 ")
        self.assertEqual(alice.run(PROGRAMS / "compat/condor_q", "-af", "MemoryUsage >= 100", "RemoteUserCpu + RemoteSysCpu > 0").stdout, "true true\n")

        alice.gangway("hold", "--constraint", "MemoryUsage >= 100")
        alice.wait_status(cluster, HELD)
        alice.gangway("edit", cluster, "RequestMemory=50", 'Cmd="/bin/true"')
        alice.gangway("release", cluster)
        alice.wait_status(cluster, COMPLETED)
        self.assertRegex(alice.gangway("history", cluster).stdout, r" 1\d\d MiB / 300 MiB ")
        first, second = alice.json("history", cluster, "--attempts")
        self.assertEqual([(each["outcome"], each.get("reason"), each["granted"]["memory"]) for each in (first, second)],
                         [("interrupted", "held by alice", 300), ("exited", None, 50)])
        self.assertGreaterEqual(first["used"]["peak_memory"], 100)
        self.assertAlmostEqual(alice.job(cluster)["TotalRunSeconds"], first["used"]["run_seconds"] + second["used"]["run_seconds"])
        self.assertRegex(alice.gangway("history", cluster, "--attempts").stdout, r"1 +interrupted .* / 300 MiB +n1 +held by alice\n")


if __name__ == "__main__":
    unittest.main()
