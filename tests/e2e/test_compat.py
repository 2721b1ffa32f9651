"""The condor_* commands, used as scripts use them."""

import getpass
import json
import subprocess
import unittest

from pool import BUILD, COMPLETED, HELD, RUNNING, PoolTest

HELD_SWEEP = """
    executable = /bin/echo
    arguments = $(word) $(Process)
    +Colour = "dark red"
    +Twice = RequestCpus * 2
    hold = true
    log = events.log
    output = out.$(Process)
    queue 3
"""


class CondorCommands(PoolTest):
    POOL = ["--nodes", "2", "--cpus", "2"]

    def condor(self, tool: str, *words: object, **options) -> subprocess.CompletedProcess[str]:
        return self.pool.run(BUILD / "compat" / f"condor_{tool}", *words, **options)

    def out(self, tool: str, *words: object, **options) -> str:
        return self.condor(tool, *words, **options).stdout

    def submit(self, text: str, *words: object) -> int:
        return int(self.out("submit", "-terse", self.pool.write("job.sub", text), *words).partition(".")[0])

    def test_a_sweep_from_submit_to_history(self):
        said = self.out("submit", "word=hello", self.pool.write("job.sub", HELD_SWEEP), "-batch-name", "greeting")
        self.assertRegex(said, r"^Submitting job\(s\)\.\.\.\n3 job\(s\) submitted to cluster \d+\.\n$")
        cluster = int(said.split()[-1].rstrip("."))
        self.assertRegex(self.out("q"), rf"greeting +\S+ \S+ +_ +_ +_ +3 +3 {cluster}\.0-2\n\nTotal for query: 3 jobs;.* 3 held")
        self.assertRegex(self.out("q", "-nobatch"), rf"{cluster}\.1 .* H .* echo hello 1\n")
        self.assertIn("submitted on hold", self.out("q", "-hold"))
        self.assertEqual(self.out("wait", "-wait", 0, "events.log", status=1), "Time expired.\n")

        self.assertEqual(self.out("rm", f"{cluster}.2"), f"Job {cluster}.2 marked for removal\n")
        self.assertEqual(self.out("release", cluster), f"All jobs in cluster {cluster} have been released\n")
        self.assertEqual(self.out("wait", "events.log"), "All jobs done.\n")
        self.assertEqual(self.pool.read("out.1"), "hello 1\n")
        self.pool.wait_status(f"{cluster}.0", COMPLETED)
        self.pool.wait_status(f"{cluster}.1", COMPLETED)
        ended = self.out("history", cluster, "-af", "ProcId", "JobStatus", "ExitCode").splitlines()
        self.assertEqual(sorted(ended), ["0 4 0", "1 4 0", "2 3 undefined"])
        self.assertEqual(self.out("history", cluster, "-forwards", "-limit", 1, "-af", "ProcId"), "2\n")
        self.assertRegex(self.out("history", f"{cluster}.0"), r" C .* echo hello 0\n$")

    def test_output_for_scripts(self):
        cluster = self.submit(HELD_SWEEP)
        job = f"{cluster}.1"
        self.assertEqual(self.out("q", job, "-af", "Colour", "Twice", "ProcId + 1", "Missing"), "dark red 2 2 undefined\n")
        self.assertEqual(self.out("q", job, "-af:jV,", "Colour"), f'{job}, "dark red"\n')
        self.assertEqual(self.out("q", job, "-af:r", "Twice"), "RequestCpus * 2\n")
        self.assertEqual(self.out("q", "-const", "ProcId < 2", "-af:h", "ProcId", "JobStatus"), "ProcId JobStatus\n0      5\n1      5\n")
        self.assertEqual(self.out("q", job, "-format", "%03d ", "ProcId", "-format", "no %s", "Missing", "-format", r"%s\n", "Colour"), "001 dark red\n")
        self.assertEqual([ad["ProcId"] for ad in json.loads(self.out("q", getpass.getuser(), "-json"))], [0, 1, 2])
        self.assertEqual(self.out("q", "nobody-here", job, "-af", "ProcId"), "1\n")
        self.assertEqual(self.out("q", cluster + 1, "-json"), "")

        self.pool.write("job.ad", self.out("q", job, "-long"))
        self.assertIn('Colour = "dark red"\n', self.pool.read("job.ad"))
        self.assertEqual(self.out("q", "-jobads", "job.ad", "-af", "Twice", env={"GANGWAY_HOME": "/nonexistent"}), "2\n")

    def test_submit_takes_lines_from_its_command_line(self):
        text = "executable = /bin/true\nhold = true\narguments = lost\n"
        said = self.out("submit", "-terse", "-a", "arguments = $(x)", "-queue", "x", "in", "a", "b", input=text)
        cluster = said.partition(".")[0]
        self.assertEqual(said, f"{cluster}.0 - {cluster}.1\n")
        self.assertEqual(self.out("q", cluster, "-af", "Arguments"), "a\nb\n")
        self.assertIn('Arguments = "lost"', self.out("submit", "-dry-run", "-", input=text + "queue"))
        self.assertIn("-maxjobs allows 1", self.condor("submit", "-maxjobs", 1, input=text + "queue 2", status=1).stderr)
        self.assertEqual(len(self.pool.json("q")), 2)

    def test_edit_hold_and_remove(self):
        cluster = self.submit("executable = /bin/sleep\narguments = 600\nrequest_cpus = 64\nqueue")
        self.assertIn("64", self.out("q", "-better-analyze", cluster))
        self.assertEqual(self.out("qedit", cluster, "RequestCpus", 2), 'Set attribute "RequestCpus" for 1 matching jobs.\n')
        node = self.pool.wait_status(cluster, RUNNING)["RemoteHost"].rpartition("@")[2]
        self.assertRegex(self.out("q", "-run"), node + "\n$")
        self.assertEqual(self.out("status", "-run", "-af", "Machine", "Cpus"), f"{node} 0\n")
        self.assertIn(getpass.getuser(), self.out("userprio"))

        self.condor("hold", "-reason", "for now", getpass.getuser())
        self.assertIn("for now", self.pool.wait_status(cluster, HELD)["HoldReason"])
        self.assertIn("Couldn't find/remove all jobs", self.condor("rm", "-constraint", "false", status=1).stderr)
        self.assertEqual(self.out("rm", "-all"), "All jobs have been marked for removal\n")

    def test_status_lists_the_nodes(self):
        self.assertRegex(self.out("status"), r"slot1@node02 +LINUX[^$]*\n +Total +2 ")
        self.assertEqual(self.out("status", "node02", "-af", "TotalCpus"), "2\n")

    def test_what_cannot_be_done_is_refused(self):
        for words, message in [(["q", "-pool", "other"], "GANGWAY_HOME"), (["q", "-xml"], "-xml is not supported"),
                               (["q", "-constraint", "a = 1"], "write =="), (["q", "-af"], "needs a value"), (["rm"], "no jobs are named"),
                               (["wait", "missing.log"], "missing.log"), (["submit", "-i"], "gangway run")]:
            with self.subTest(words):
                self.assertIn(message, self.condor(*words, status=1).stderr)


class Eval(PoolTest):
    def test_prints_literals_without_a_pool(self):
        pool = self.new_pool(start=False)
        self.assertEqual(pool.gangway("eval", 'strcat("a", 1)').stdout, '"a1"\n')
        self.assertEqual(pool.gangway("eval", "--", "-1 / 0").stdout, "error\n")
        self.assertEqual(pool.gangway("eval", "-", input="x\r\n2.0\r\n").stdout, "undefined\n2.0\n")
        self.assertEqual(pool.json("eval", "--my", "[a = TARGET.b + 1]", "--target", pool.write("node.ad", "b = 2"), "{a}"), [3])
        self.assertIn("ends here\n    1 +\n       ^", pool.refusal("eval", "1 +"))


if __name__ == "__main__":
    unittest.main()
