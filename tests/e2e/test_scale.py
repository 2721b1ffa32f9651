"""gangway scale. The programs print their figure, so that no test depends on the clock."""

import csv
import json
import signal
import unittest

from pool import PoolTest, wait_for

# A tenth of its 100 "seconds" is serial.
MODEL = """
    #!/bin/sh
    [ "$_CONDOR_PROCNO" = 0 ] || exit 0
    echo "$1 $_CONDOR_NPROCS" >> runs
    [ "$1" = "$FAIL_ON" ] && exit 3
    [ "$1" = 4 ] && [ -e stall ] && exec sleep 600
    echo "solved in $((10 + 90 / $1)) s"
"""
METRIC = ["--metric", r"solved in (\d+)"]
COMMAND = ["--", "./model", "$(Nodes)"]


class Studies(PoolTest):
    POOL = ["--nodes", "4", "--cpus", "2"]

    def setUp(self):
        super().setUp()
        self.pool.write("model", MODEL)

    def report(self, *words, **options):
        return self.pool.gangway("scale", *words, **options).stdout

    def runs(self):
        return [int(line.split()[0]) for line in self.pool.read("runs").splitlines()]

    def test_repeats_interleave_and_the_metric_gives_the_figures(self):
        report = self.report("--nodes", "1,2,3", "--repeat", "2", "--csv", "--html", "study.html", *METRIC, *COMMAND)
        self.assertEqual(self.runs(), [1, 2, 3, 3, 2, 1])
        rows = list(csv.DictReader(report.splitlines()))
        self.assertEqual([float(row["seconds"]) for row in rows], [100, 55, 40])
        self.assertAlmostEqual(float(rows[2]["speedup"]), 2.5)
        self.assertAlmostEqual(float(rows[2]["efficiency"]), 2.5 / 3)
        page = self.pool.read("study.html")
        self.assertIn("Serial fraction: 10%", page)
        self.assertIn("speedups mean little", page)
        self.assertEqual(page.count("<svg"), 3)
        self.assertEqual(list(self.pool.work.glob(".gangway-scale-*")), [])

    def test_a_submit_file_runs_on_whole_nodes_that_meet_its_requirements(self):
        self.pool.write("model.sub", """
            executable = model
            arguments = $(Nodes)
            output = out.$(Nodes)
            requirements = Machine != "node01"
            queue
        """)
        done = self.pool.gangway("scale", "--nodes", "all", "--slots-per-node", "2", "--repeat", "1", "--json", "model.sub")
        self.assertNotIn("warning", done.stderr)
        study = json.loads(done.stdout)
        self.assertEqual(self.pool.read("runs"), "1 2\n2 4\n3 6\n")
        self.assertEqual(self.pool.read("out.2"), "solved in 55 s\n")
        self.assertEqual(study["runs"][-1]["on"], "node[02-04]")
        self.assertTrue(self.pool.job(study["runs"][0]["job"])["Exclusive"])
        self.assertTrue(all(row["seconds"] > 0 for row in study["results"]))

    def test_a_failed_run_is_shown_and_has_no_figure(self):
        report = self.report("--nodes", "1-3", "--repeat", "1", *METRIC, *COMMAND, env={"FAIL_ON": "2"}, status=1)
        self.assertRegex(report, r"\n +2 +0 \(1 failed\) +- +- ")
        self.assertRegex(report, r"A run on 2 nodes is left out: job \d+\.0 failed")
        self.assertIn("Worth asking for: 3 nodes", report)

    def test_an_interrupted_study_resumes(self):
        for how in [signal.SIGINT, signal.SIGKILL]:
            with self.subTest(how):
                words = ["--nodes", "1,2,4", "--repeat", "1", *METRIC, *COMMAND]
                self.pool.write("runs", "")
                stall = self.pool.write("stall", "")
                study = self.pool.spawn("scale", *words)
                wait_for(lambda: self.runs() == [1, 2, 4], "the third run")
                self.assertIn("running this same study", self.pool.refusal("scale", *words))
                study.send_signal(how)
                study.communicate()
                if how == signal.SIGKILL:
                    self.pool.gangway("rm", "--all")
                wait_for(lambda: not self.pool.json("q"), "the job to go")
                stall.unlink()
                self.assertRegex(self.report(*words), r"\n +4 +1 +32\.00 ")
                self.assertEqual(self.runs(), [1, 2, 4, 4])

    def test_what_cannot_run_is_refused_before_any_job(self):
        self.assertIn("only 4 nodes", self.pool.refusal("scale", "--nodes", "1,8", *COMMAND))
        self.assertIn("can hold 3 slots", self.pool.refusal("scale", "--slots-per-node", "3", *COMMAND))
        self.assertIn("--metric (", self.pool.refusal("scale", "--metric", "(", *COMMAND))
        self.pool.write("sweep.sub", "executable = model\nqueue 3")
        self.assertIn("a study runs one", self.pool.refusal("scale", "sweep.sub"))
        self.assertEqual(self.runs(), [])


if __name__ == "__main__":
    unittest.main()
