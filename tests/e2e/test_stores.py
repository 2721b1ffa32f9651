"""What a release stored opens, whole, in every later one. Each file in stores/ is the dump of one format's store."""

import contextlib
import signal
import sqlite3
import unittest
from pathlib import Path

from leaders import leader, needs_etcd
from pool import COMPLETED, HELD, REMOVED, PoolTest


class Stores(PoolTest):
    def test_format_1_keeps_its_queue_history_standing_and_drains(self):
        self.keeps_all("1.sql")

    def test_format_2_does(self):
        self.keeps_all("2.sql")

    @needs_etcd
    def test_format_1_does_on_its_way_into_etcd(self):
        self.keeps_all("1.sql", "--ha")

    def keeps_all(self, dump, *options):
        pool = self.new_pool("--nodes", "2", "--cpus", "2", *options, config='[history]\nmax_age = "36500d"\n', start=False)
        (pool.home / "negotiator").mkdir(parents=True)
        pool.home.chmod(0o700)
        with contextlib.closing(sqlite3.connect(pool.home / "negotiator" / "queue.db")) as store:
            store.executescript((Path(__file__).parent / "stores" / dump).read_text())
        pool.start()
        if options:
            pool.kill(leader(pool), signal.SIGTERM)

        ended = {(job["ClusterId"], job["ProcId"]): job for job in pool.json("history", 1, 2, 3)}
        self.assertEqual({name: (job["JobStatus"], job.get("ExitCode")) for name, job in ended.items()},
                         {(1, 0): (COMPLETED, 0), (1, 1): (COMPLETED, 1), (2, 0): (COMPLETED, 0), (3, 5): (REMOVED, None)})
        self.assertEqual(ended[2, 0]["AllRemoteHosts"], "node01,node02")
        self.assertEqual([(job["JobStatus"], job["Project"]) for job in pool.json("q", 3)], [(HELD, "edited")] * 9)
        self.assertIn('"user_a"', (standing := pool.gangway("userprio", "--json").stdout))
        self.assertIn("7.5", standing)
        self.assertIn("bad fan", pool.gangway("drain").stdout)

        # Job 4.0 was running, on a node that has been replaced since.
        self.assertEqual(pool.wait_status(4, COMPLETED)["NumJobStarts"], 2)
        self.assertEqual(pool.submit("executable = /bin/true\nqueue"), 5)


if __name__ == "__main__":
    unittest.main()
