"""gangway usage, and history's --since and --until."""

import csv
import html
import io
import signal
import time
import unittest

from hosts import HostsTest
from leaders import leader, linger, needs_etcd
from pool import RUNNING, Ad, PoolTest, Session, wait_for
from test_stores import STORES, load

SLEEP = "executable = /bin/sleep\narguments = 0.3\n"


def sums(session: Session, *words: object) -> dict[str, tuple[int, float]]:
    """Jobs and CPU seconds."""
    return {row["name"]: (row["jobs"], round(row["cpu_hours"] * 3600, 3)) for row in session.json("usage", *words)}


def held(jobs: list[Ad]) -> float:
    return round(sum(job["GrantedCpuSeconds"] for job in jobs), 3)


def next_second() -> int:
    second = int(time.time()) + 1
    wait_for(lambda: time.time() >= second, "the clock")
    return second


class InAJoinedPool(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        cls.manager = network.manager(config='[queues.short]\ndefault = true\n[queues.long]\n[groups.physics]\nmembers = ["alice"]\n')
        network.join("n1", "--cpus", 4)
        cls.alice, cls.bob = cls.manager.user("alice"), cls.manager.user("bob")

    def test_counts_every_attempt_by_user_group_and_queue(self):
        since = next_second()
        retried = self.alice.submit("executable = /bin/sh\narguments = \"-c 'sleep 0.2; false'\"\nmax_retries = 2\nrequest_cpus = 2\n"
                                    "accounting_group = physics\nbatch_queue = long\nqueue")
        self.alice.gangway("wait", retried, status=1)
        self.bob.submit(SLEEP + "queue 2", "--wait")
        alices, bobs = ((len(jobs), held(jobs)) for jobs in (self.bob.json("history", "--since", since, "--user", name)
                                                            for name in ["alice", "bob"]))
        self.assertEqual((alices[0], bobs[0]), (1, 2))
        self.assertGreater(alices[1], 3 * 2 * 0.2)
        for by, names in ("user", ["alice", "bob"]), ("group", ["physics", ""]), ("queue", ["long", "short"]):
            self.assertEqual(sums(self.bob, "--since", since, "--by", by), dict(zip(names, [alices, bobs])))
        self.assertEqual(self.bob.json("history", retried, "--until", since), [])

    def test_an_exclusive_gang_counts_its_node_whole_and_is_named_for_it(self):
        since = next_second()
        job = self.bob.submit(SLEEP + "universe = parallel\nmachine_count = 1\nexclusive = true\nqueue", "--wait")
        self.assertAlmostEqual(sums(self.bob, "--since", since)["bob"][1], 4 * self.bob.job(job)["RemoteWallClockTime"], delta=0.01)
        self.assertRegex(self.alice.gangway("usage", "--since", since).stdout,
                         r"(?s)░.*bob left \S+ CPU hours unused.* with 4 CPUs a slot, request_cpus = 1 would have done")

    def test_a_job_is_split_at_the_edges_also_while_it_runs(self):
        since = next_second()
        job = linger(self.alice, "split", "request_cpus = 3")
        first, second = next_second(), next_second()
        middle = ["--since", first, "--until", second]
        self.assertEqual(self.alice.job(job)["JobStatus"], RUNNING)
        self.assertEqual(sums(self.alice, *middle), {"alice": (1, 3.0)})
        self.alice.write("split", "")
        self.alice.gangway("wait", job)
        self.assertEqual([(row["cpu_utilization"], round(row["cpu_hours"] * 3600, 3)) for row in self.alice.json("usage", *middle)], [(0.75, 3.0)])
        parts = [sums(self.alice, *words)["alice"][1] for words in (["--since", since, "--until", first], middle, ["--since", second])]
        self.assertAlmostEqual(sum(parts), held([self.alice.job(job)]), delta=0.003)

    def test_each_stretch_between_checkpoints_counts_once(self):
        since = next_second()
        self.alice.write("steps", "#!/bin/sh\nsleep 0.1; echo >>progress; [ $(wc -l <progress) = 3 ] || exit 85")
        job = self.alice.submit("executable = steps\ncheckpoint_exit_code = 85\nqueue", "--wait")
        self.assertEqual(sums(self.alice, "--since", since), {"alice": (1, held([self.alice.job(job)]))})
        self.assertEqual(self.alice.json("usage", "--since", since)[0]["attempts"], 3)

    def test_bad_periods_are_refused(self):
        for words, cause in [(["--since", "2030-02-30"], "not a time"), (["--until", "20300201"], "not a time"), (["--since", ""], "not a time"),
                             (["--since", "1h", "--until", "2h"], "swap them"), (["--by", "node"], "user, group and queue")]:
            self.assertIn(cause, self.bob.refusal("usage", *words))
        self.assertEqual(self.bob.api("GET", "/v1/usage?since=99999999999999999")[0], 400)
        for words in ["--since", "2200"], ["--until", "1999-12"], ["--until", "yesterday"], ["--until", "2001-02-03T04:05:06Z"]:
            self.assertEqual(self.bob.gangway("usage", *words).stdout, "No job ran in that time.\n")


class Lasting(PoolTest):
    def test_names_stay_text_in_csv_and_in_a_page(self):
        name = '=a<b>,"c'
        pool = self.new_pool("--cpus", "1", config=f"[groups.'{name}']\n")
        pool.submit(SLEEP + f"accounting_group = {name}\nqueue", "--wait")
        row, = csv.DictReader(io.StringIO(pool.gangway("usage", "--by", "group", "--csv", "--html", "page.html").stdout))
        self.assertEqual((row["name"], float(row["cpu_hours"])), ("'" + name, pool.json("usage")[0]["cpu_hours"]))
        self.assertIn("<svg", pool.read("page.html"))
        self.assertNotIn("<b>", pool.read("page.html"))
        self.assertIn(name, html.unescape(pool.read("page.html")))

    def test_sums_outlast_the_history_and_a_backup(self):
        pool = self.new_pool("--cpus", "2", config='[history]\nmax_age = "1s"\n')
        pool.submit(SLEEP + "queue 2", "--wait")
        before = sums(pool)
        self.assertEqual([jobs for jobs, _ in before.values()], [2])
        wait_for(lambda: not pool.json("history"), "the history to go")
        pool.gangway("admin", "backup", "saved")
        pool.gangway("admin", "restore", "saved")
        self.assertEqual(sums(pool), before)

    @needs_etcd
    def test_a_standby_has_them_all(self):
        pool = self.new_pool("--ha", "--cpus", "2")
        pool.submit(SLEEP + "queue 2", "--wait")
        before = sums(pool)
        self.assertEqual([jobs for jobs, _ in before.values()], [2])
        dead = leader(pool)
        pool.kill(dead, signal.SIGTERM)
        leader(pool, other_than=dead)
        self.assertEqual(sums(pool), before)

    def test_an_earlier_releases_history_is_counted_in_once(self):
        pool = self.new_pool("--nodes", "2", "--cpus", "2", start=False)
        (pool.home / "negotiator").mkdir(parents=True)
        pool.home.chmod(0o700)
        load(STORES / "2.sql", pool.home / "negotiator/queue.db", "DELETE FROM spans")
        for _ in range(2):
            # Two jobs of 19 and 20 ms, and a gang of two for 35 ms.
            self.assertEqual(list(sums(pool.start()).values()), [(3, 0.109)])
            pool.stop()


if __name__ == "__main__":
    unittest.main()
