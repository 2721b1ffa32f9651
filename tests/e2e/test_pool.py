"""gangway pool: starting, mending and stopping a pool on this machine."""

import json
import os
import signal
import unittest
from pathlib import Path

from pool import RUNNING, PoolTest, is_alive, wait_for


class Starting(PoolTest):
    def test_every_node_has_registered_when_start_returns(self):
        pool = self.new_pool("--nodes", 3, "--cpus", 5, "--memory", "8G")
        self.assertEqual([(node["Machine"], node["TotalCpus"], node["Memory"]) for node in pool.json("status")],
                         [(f"node0{n}", 5, 8192) for n in (1, 2, 3)])
        daemons = pool.json("pool", "status")
        self.assertEqual([(d["role"], d["name"], d["leader"]) for d in daemons],
                         [("negotiator", "negotiator", True)] + [("agent", name, False) for name in ("node01", "node02", "node03", "submit")])
        self.assertTrue(all(is_alive(daemon["pid"]) for daemon in daemons))
        self.assertEqual(pool.home.stat().st_mode & 0o777, 0o700)

    def test_a_pretend_topology_without_memory_gets_two_gibibytes_a_core(self):
        [node] = self.new_pool("--topology", "pack:2 core:8 pu:2").json("status")
        self.assertEqual((node["TotalCpus"], node["Memory"]), (16, 32768))

    def test_by_default_one_node_offers_this_machine(self):
        pool = self.new_pool()
        [node] = pool.json("status")
        self.assertIn(node["TotalCpus"], range(1, len(os.sched_getaffinity(0)) + 1))
        self.assertEqual(pool.gangway("run", "echo", "here").stdout, "here\n")

    def test_start_brings_back_only_what_is_missing_and_needs_no_options(self):
        pool = self.new_pool("--nodes", 2, "--cpus", 3)
        survivor = pool.pid("node01")
        pool.kill("negotiator")
        pool.kill("node02")
        self.assertIsNone(pool.pid("node02"))
        self.assertFalse(any(daemon["leader"] for daemon in pool.json("pool", "status")))
        self.assertIn("Started negotiator, node02;", pool.gangway("pool", "start").stdout)
        self.assertEqual(pool.pid("node01"), survivor)
        self.assertEqual([(node["State"], node["TotalCpus"]) for node in pool.json("status")], [("Unclaimed", 3)] * 2)
        self.assertIn("already running", pool.gangway("pool", "start").stdout)

    def test_a_running_pool_may_grow_but_not_change(self):
        pool = self.new_pool("--cpus", 3)
        pool.gangway("pool", "start", "--nodes", 2)
        self.assertEqual(len(pool.json("status")), 2)
        pool.write("other.toml", '[jobs]\nlease = "1m"\n')
        for change in (["--nodes", 1], ["--cpus", 4], ["--config", "other.toml"]):
            self.assertIn("gangway pool stop", pool.refusal("pool", "start", *change))
        pool.stop()
        pool.gangway("pool", "start", "--cpus", 4)
        self.assertEqual([node["TotalCpus"] for node in pool.json("status")], [4, 4])

    def test_starts_at_the_same_time_make_one_pool(self):
        pool = self.new_pool(start=False)
        starts = [pool.spawn("pool", "start", "--nodes", 2, "--cpus", 3) for _ in range(3)]
        said = [start.communicate()[0] for start in starts]
        self.assertEqual([start.returncode for start in starts], [0, 0, 0])
        self.assertEqual(sum("Started a pool" in text for text in said), 1)

    def test_a_home_may_be_long_and_have_spaces(self):
        pool = self.new_pool("--cpus", 3, start=False)
        pool.env["GANGWAY_HOME"] = str(pool.scratch / ("a long name " * 12) / "home")
        self.assertEqual(pool.start().gangway("run", "-n", 2, "echo", "hi").stdout, "hi\nhi\n")


class Stopping(PoolTest):
    def running_sleeper(self, pool):
        pool.write("sleeper", "#!/bin/sh\necho $$ > pid\nexec sleep 600\n")
        cluster = pool.submit("executable = sleeper\nqueue")
        return cluster, int(wait_for(lambda: pool.read("pid")))

    def test_stop_ends_jobs_and_the_next_start_runs_them_again(self):
        pool = self.new_pool("--cpus", 3)
        cluster, pid = self.running_sleeper(pool)
        pool.stop()
        self.assertFalse(is_alive(pid))
        self.assertEqual(pool.processes(), {})
        self.assertEqual({daemon["pid"] for daemon in pool.json("pool", "status")}, {None})
        self.assertIn('"gangway pool start"', pool.refusal("q"))
        self.assertEqual(pool.start().wait_status(cluster, RUNNING)["NumJobStarts"], 2)

    def test_stop_ends_the_jobs_of_a_dead_agent(self):
        pool = self.new_pool("--cpus", 3)
        _, pid = self.running_sleeper(pool)
        pool.kill("node01")
        pool.kill("negotiator")
        pool.stop()
        self.assertFalse(is_alive(pid))
        self.assertEqual(pool.processes(), {})


class Throwaway(PoolTest):
    def setUp(self):
        self.pool = self.new_pool(start=False)
        self.pool.env["TMPDIR"] = str(self.pool.work)

    def test_exec_returns_the_status_and_leaves_nothing(self):
        result = self.pool.gangway("pool", "exec", "--nodes", 2, "--cpus", 3, "--", "sh", "-c", "gangway status --json; exit 7", status=7)
        self.assertEqual(len(json.loads(result.stdout)), 2)
        self.assertEqual((list(self.pool.work.iterdir()), self.pool.processes()), ([], {}))
        self.assertFalse(self.pool.home.exists())

    def test_exec_passes_on_a_signal_and_tidies(self):
        child = self.pool.spawn("pool", "exec", "--cpus", 3, "--", "sh", "-c", "echo up; exec sleep 600")
        self.assertEqual(child.stdout.readline(), "up\n")
        child.terminate()
        self.assertEqual(child.wait(), 128 + signal.SIGTERM)
        self.assertEqual((list(self.pool.work.iterdir()), self.pool.processes()), ([], {}))

    def test_the_daemons_do_not_outlive_a_killed_exec(self):
        child = self.pool.spawn("pool", "exec", "--cpus", 3, "--", "sh", "-c", "echo $$; exec sleep 600")
        command = int(child.stdout.readline())
        child.kill()
        os.kill(command, signal.SIGKILL)
        wait_for(lambda: not self.pool.processes(), "the daemons to end")

    def test_exec_of_a_missing_command_is_127(self):
        self.assertIn("no-such-thing", self.pool.gangway("pool", "exec", "--cpus", 3, "--", "no-such-thing", status=127).stderr)


class BadInput(PoolTest):
    def test_wrong_options_are_named_and_start_nothing(self):
        pool = self.new_pool(start=False)
        pool.write("bad.toml", "[jobs]\nleese = 5\n")
        for options, expected in [
            (["--nodes", 0], "from 1 to 256"),
            (["--nodes", "four"], '--nodes: "four"'),
            (["--nodes"], "--nodes needs a value"),
            (["--memory", "lots"], "--memory"),
            (["--topology", "missing.xml"], "missing.xml"),
            (["--topology", "core:2", "--cpus", 2], "give one"),
            (["--config", "missing.toml"], "missing.toml"),
            (["--config", "bad.toml"], "bad.toml:2"),
            (["--node", 2], 'did you mean "--nodes"'),
        ]:
            with self.subTest(options):
                self.assertIn(expected, pool.refusal("pool", "start", *options))
        self.assertEqual(pool.processes(), {})

    def test_a_directory_that_others_share_is_not_taken_for_a_home(self):
        pool = self.new_pool(start=False)
        pool.home.mkdir()
        pool.home.chmod(0o1777)
        self.assertIn("must be private", pool.refusal("pool", "start"))
        self.assertEqual(pool.home.stat().st_mode & 0o7777, 0o1777)

    def test_a_daemon_that_cannot_start_says_why_and_none_is_left(self):
        pool = self.new_pool("--cpus", 3)
        pool.stop()
        for stale in pool.home.glob("negotiator/queue.db*"):
            stale.unlink()
        Path(pool.home / "negotiator" / "queue.db").write_text("not a database, but long enough to be read as one\n" * 99)
        self.assertRegex(pool.refusal("pool", "start"), "the negotiator did not start: .*queue.db")
        self.assertEqual(pool.processes(), {})


if __name__ == "__main__":
    unittest.main()
