"""The condor_* commands, used as scripts use them."""

import getpass
import json
import subprocess
import unittest

from pool import BUILD, COMPLETED, HELD, RUNNING, PoolTest, wait_for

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
        self.assertRegex(self.out("q"), rf"greeting +\d+/\d+ +\d\d:\d\d +_ +_ +_ +3 +3 {cluster}\.0-2\n\nTotal for query: 3 jobs;.* 3 held")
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

    def test_totals_count_the_query_the_caller_and_everyone(self):
        cluster = self.submit("executable = /bin/true\nhold = true\nqueue 100000")
        self.condor("rm", f"{cluster}.5")
        line = "Total for {0}: {1} jobs; 0 completed, 0 removed, 0 idle, 0 running, {1} held, 0 suspended".format
        everyone = [line(getpass.getuser(), 99999), line("all users", 99999)]
        self.assertEqual(self.out("q", "-totals").splitlines()[3:-1], [line("query", 99999), *everyone])
        self.assertEqual(self.out("q", "-totals", "-hold").splitlines()[3:-1], [line("query", 99999), *everyone])
        self.assertEqual(self.out("q", "-totals", f"{cluster}.7").splitlines()[3:-1], [line("query", 1), everyone[1]])
        self.assertEqual(self.out("q", "-totals", "nobody-here").splitlines()[3], line("query", 0))
        self.assertRegex(self.out("q"), rf" 1 +_ +_ +99999 +100000 {cluster}\.0-99999\n")
        self.assertEqual(self.pool.api("GET", "/v1/jobs?fold=true&attributes=ProcId")[1],
                         {"jobs": [{"ProcId": 0}, {"ProcId": 6}], "counts": [5, 99994], "next": None})

    def test_totals_of_a_constraint_that_differs_from_job_to_job(self):
        cluster = self.submit("executable = /bin/true\nhold = true\nqueue 5000")
        self.assertRegex(self.out("q", "-constraint", "ProcId % 4 > 0"), rf" 3750 +5000 {cluster}\.1-4999\n\nTotal for query: 3750 jobs")

    def test_history_since_a_job(self):
        clusters = [self.submit("executable = /bin/true\nhold = true\nqueue") for _ in range(4)]
        for cluster in clusters:
            self.condor("rm", cluster)
        since = lambda *words: list(map(int, self.out("history", "-since", *words, "-af", "ClusterId").split()))
        self.assertEqual(since(f"{clusters[1]}.0"), [clusters[3], clusters[2]])
        self.assertEqual(since(clusters[1], clusters[0], clusters[2]), [clusters[2]])
        self.assertEqual(since(f"ClusterId < {clusters[3]}"), [clusters[3]])
        self.assertEqual(since(clusters[3]), [])
        self.assertEqual(since("false", "-limit", 4), clusters[::-1])

    def test_a_host_is_a_slot_in_output_and_in_constraints(self):
        cluster = self.submit("executable = /bin/sleep\narguments = 600\nqueue")
        slot = "slot1@" + self.pool.wait_status(cluster, RUNNING)["RemoteHost"]
        self.assertEqual(self.out("q", "-constraint", f'MY.RemoteHost == "{slot}"', "-af", "RemoteHost"), slot + "\n")
        self.condor("rm", "-constraint", f'remotehost == "{slot}" && "RemoteHost" != "{slot}"')
        self.pool.gangway("wait", cluster, status=1)
        self.assertEqual(self.out("history", cluster, "-af", "LastRemoteHost"), slot + "\n")

    def test_leave_in_queue_keeps_ended_jobs_listed_until_they_are_removed(self):
        self.pool = self.new_pool("--nodes", 1, "--cpus", 2)
        states = lambda: self.out("q", "-af:j", "JobStatus").splitlines()
        self.submit("executable = /bin/false\nleave_in_queue = true\nqueue 3")
        self.submit("executable = /bin/true\nhold = true\nleave_in_queue = ProcId % 2 == 1\nqueue 4")
        self.submit("executable = /bin/true\nleave_in_queue = false\nqueue")
        self.pool.gangway("wait", 1, 3, status=1)
        self.condor("rm", "2.0", "2.1", "2.2")
        kept = ["1.0 4", "1.1 4", "1.2 4", "2.1 3", "2.3 5"]
        self.assertEqual(states(), kept)
        self.assertEqual(self.out("q", "-totals").count("5 jobs; 3 completed, 1 removed, 0 idle, 0 running, 1 held"), 3)
        self.assertEqual(len(self.pool.json("history")), 7)

        self.assertEqual(self.out("rm", "1.1"), "Job 1.1 marked for removal\n")
        self.pool.kill("negotiator")
        self.pool.start()
        self.assertEqual(states(), [state for state in kept if state != "1.1 4"])
        self.condor("rm", "-forcex", "1.1", "2.1")
        self.condor("rm", "-forcex", "1.0", status=1)
        self.condor("qedit", "1.0", "LeaveJobInQueue", "False")
        self.assertEqual(states(), ["1.2 4", "2.3 5"])
        self.assertEqual(self.out("history", 1, "-af", "JobStatus", "ExitCode"), "4 1\n" * 3)

    def test_forcex_reaches_a_job_that_is_still_being_stopped(self):
        self.pool.write("stubborn", "#!/bin/sh\ntrap '' TERM\necho up\nuntil [ -e go ]; do sleep 0.05; done")
        cluster = self.submit("executable = stubborn\noutput = out\nleave_in_queue = true\nqueue")
        wait_for(lambda: self.pool.read("out"), "the job to start")
        self.condor("rm", cluster)
        self.assertIn("once their nodes have stopped them", self.condor("rm", "-forcex", cluster).stderr)
        self.pool.write("go", "")
        self.pool.gangway("wait", cluster, status=1)
        self.assertEqual(self.out("q", cluster, "-af", "JobStatus"), "")

    def test_version(self):
        self.assertRegex(self.out("version"), r"^\$CondorVersion: 25\.7\.0 .* Gangway .* \$\n\$CondorPlatform: \w+-\S+ \$\n$")
        self.assertEqual(self.out("q", "-version"), self.out("version"))

    def test_status_lists_the_nodes(self):
        self.assertRegex(self.out("status"), r"slot1@node02 +LINUX[^$]*\n +Total +2 ")
        rows = [row.split() for row in self.out("status", "-compact").splitlines() if row.startswith("node")]
        self.assertEqual([(len(row), row[3], row[9]) for row in rows], [(12, "2", "Ui")] * 2)
        self.assertEqual(self.out("status", "node02", "-af", "TotalCpus"), "2\n")

    def test_what_cannot_be_done_is_refused(self):
        for words, message in [(["q", "-pool", "other"], "GANGWAY_HOME"), (["q", "-xml"], "-xml is not supported"),
                               (["q", "-constraint", "a = 1"], "write =="), (["q", "-af"], "needs a value"), (["rm"], "no jobs are named"),
                               (["wait", "missing.log"], "missing.log"), (["ssh_to_job", "9999"], "not in the queue")]:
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
