"""gangway-loadgen, against the real negotiator that it starts."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from pool import BIN, PATIENCE, is_alive, wait_for

SMALL = ["--nodes", "6", "--cpus", "4", "--submits", "5", "--steady", "0"]


class Loadgen(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.homes = self.scratch / "homes"
        self.homes.mkdir()
        self.command = [BIN / "gangway-loadgen", "--dir", self.homes]
        self.where = {"cwd": self.scratch, "env": os.environ | {"GANGWAY_HOME": str(self.scratch / "in-use")}}

    def loadgen(self, *words, status=0):
        done = subprocess.run([*self.command, *words], capture_output=True, text=True, timeout=3 * PATIENCE, **self.where)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(list(self.homes.iterdir()), [])
        self.assertFalse((self.scratch / "in-use").exists())
        return done.stderr if status else done.stdout

    def phases(self, *words):
        return json.loads(self.loadgen(*SMALL, "--json", *words))["phases"]

    def test_every_job_and_gang_of_each_wave_runs_once(self):
        phases = self.phases("--jobs", "60", "--gangs", "4", "--widest", "16", "--misfits", "7", "--all-different",
                             "--submit-hosts", "2", "--run-time", "20ms", "--waves", "2")
        self.assertEqual([phase["name"] for phase in phases], ["start", "join", "submit", "fill", "wave", "wave"])
        _, _, submit, fill, first, second = phases
        self.assertEqual((submit["queued"], submit["running"]), (71, 0))
        self.assertEqual(fill["started"], fill["running"])
        self.assertEqual([(wave["ended"], wave["queued"], wave["repeated"]) for wave in (first, second)], [(64, 7, 0)] * 2)
        self.assertEqual(second["started"], 64)
        self.assertGreaterEqual(second["acknowledge_ms"]["count"], 64)
        self.assertGreater(second["refill_ms"]["count"], 0)
        self.assertGreater(second["pass_ms"]["count"], 0)
        self.assertGreater(second["commit_ms"]["count"], 0)

    def test_commands_reach_the_pool_and_a_restart_loses_nothing(self):
        *_, restart = self.phases("--jobs", "5000", "--run-time", "500ms", "--restart",
                                  "--during", "gangway status --json >nodes")
        self.assertEqual(len(json.loads((self.scratch / "nodes").read_text())), 6)
        self.assertGreaterEqual(restart["disconnects"], 7)
        self.assertEqual((restart["lost"], restart["repeated"], restart["stopped"]), (0, 0, 0))

    def test_q_adds_up_more_clusters_than_a_page_holds(self):
        table = self.loadgen("--nodes", "1", "--cpus", "1", "--jobs", "5200", "--submits", "2600", "--kinds", "1",
                             "--run-time", "1000d", "--steady", "0", "--users", "1", "--during", "gangway q >queue")
        self.assertRegex(table, r"\nsubmit +[\d.]+ +5200 ")
        self.assertIn("5200 jobs: 1 running, 5199 idle", (self.scratch / "queue").read_text())

    def test_q_folds_many_users_clusters_into_a_row_for_each_user(self):
        self.loadgen("--nodes", "1", "--cpus", "1", "--jobs", "1200", "--submits", "600", "--kinds", "1", "--users", "2",
                     "--run-time", "1000d", "--steady", "0", "--during", "gangway q >queue; gangway q --user user1 >own")
        queue = (self.scratch / "queue").read_text()
        rows = sorted(line.split()[1:] for line in queue.splitlines() if line.startswith("user"))
        self.assertEqual(rows, [["300", "-", "600", "-"], ["300", "1", "599", "-"]])
        self.assertIn("1200 jobs: 1 running, 1199 idle", queue)
        self.assertEqual((self.scratch / "own").read_text().count(" user1 "), 300)

    def test_bad_input_is_named(self):
        self.assertIn("did you mean --nodes?", self.loadgen("--node", "4", status=2))
        self.assertIn('--nodes: "0" is not a whole number from 1', self.loadgen("--nodes=0", status=2))
        self.assertIn("would never start", self.loadgen(*SMALL, "--gangs", "1", "--widest", "25", status=2))
        (self.scratch / "bad.toml").write_text("[scheduling]\npolcy = 'easy'\n")
        self.assertIn("bad.toml:2", self.loadgen(*SMALL, "--config", "bad.toml", status=1))
        self.assertIn('"exit 3" failed with status 3', self.loadgen(*SMALL, "--jobs", "5", "--during", "exit 3", status=1))

    def test_an_interrupt_leaves_nothing(self):
        with subprocess.Popen([*self.command, *SMALL, "--jobs", "5", "--during", "touch busy; sleep 600"],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.where) as running:
            self.addCleanup(running.kill)
            try:
                wait_for((self.scratch / "busy").exists, "the command")
                children = Path(f"/proc/{running.pid}/task/{running.pid}/children").read_text().split()
            finally:
                running.send_signal(signal.SIGINT)
        self.assertEqual((running.returncode, len(children)), (1, 3))
        self.assertFalse([child for child in children if is_alive(int(child))])
        self.assertEqual(list(self.homes.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
