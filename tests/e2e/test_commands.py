"""The commands that submit, list, change and await jobs, and what they say to bad input."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import socket
import struct
import termios
import unittest

from pool import COMPLETED, HELD, IDLE, PATIENCE, REMOVED, ROOT, RUNNING, PoolTest

HELD_JOBS = "executable = /bin/true\nhold = true\n"
SLEEPER = "executable = /bin/sleep\narguments = 600\n"


class Submitting(PoolTest):
    POOL = ["--nodes", 2, "--cpus", 2]

    def test_wait_definitions_and_history(self):
        self.pool.write("a.sub", "executable = /bin/echo\nword = file\narguments = $(word) $(Process)\noutput = out.$(Cluster).$(Process)\nqueue 3")
        result = self.pool.json("submit", "a.sub", "word=line", "--wait")
        cluster = result["cluster"]
        self.assertEqual((result["jobs"], result["succeeded"]), (3, 3))
        self.assertEqual(self.pool.read(f"out.{cluster}.2"), "line 2\n")
        self.assertEqual({(job["ProcId"], job["JobStatus"], job["ExitCode"]) for job in self.pool.json("history", cluster)},
                         {(proc, COMPLETED, 0) for proc in range(3)})
        self.assertRegex(self.pool.gangway("history", f"{cluster}.1").stdout, rf"MEMORY USED/GRANTED.*\n{cluster}\.1 .* done .* / 1 .*echo line 1")

    def test_terse_prints_only_the_number_and_the_file_may_be_input(self):
        self.assertRegex(self.pool.gangway("submit", "--terse", "--wait", "-", input="executable = /bin/true\nqueue").stdout, r"\A\d+\n\Z")

    def test_the_input_need_not_be_something_that_can_be_opened_again(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(b"executable = /bin/true\nqueue\n")
            ours.shutdown(socket.SHUT_WR)
            submit = self.pool.spawn("submit", "--wait", "-", stdin=theirs)
            self.assertEqual((submit.communicate()[1], submit.returncode), ("", 0))

    def test_wait_fails_with_the_job_and_names_it(self):
        self.pool.write("exit", "#!/bin/sh\nexit $1\n")
        cluster = self.pool.submit("executable = exit\narguments = $(Process)\nqueue 2")
        result = self.pool.gangway("wait", cluster, status=1)
        self.assertEqual(result.stdout, "1 job succeeded, 1 failed.\n")
        self.assertIn(f"job {cluster}.1 failed", result.stderr)
        self.pool.gangway("wait", f"{cluster}.0")
        self.assertIn(f"job {cluster}.1 failed", self.pool.gangway("history", cluster).stdout)

    def test_every_command_goes_by_success_exit_code(self):
        self.pool.write("exit", "#!/bin/sh\nexit $1\n")
        cluster = self.pool.submit("executable = exit\narguments = $(Process)\nsuccess_exit_code = 1\nmax_retries = 0\nqueue 3")
        self.assertIn(f"job {cluster}.0 failed: it exited with status 0", self.pool.refusal("wait", cluster))
        self.assertEqual({job["ProcId"] for job in self.pool.json("history", cluster, "--failed")}, {0, 2})
        self.assertEqual([job["ProcId"] for job in self.pool.json("history", cluster, "--failed", "--constraint", "ProcId > 0")], [2])
        self.assertRegex(self.pool.gangway("history", f"{cluster}.1").stdout, r" done .*exit 1\n\Z")
        self.assertEqual(self.pool.json("why", f"{cluster}.1")["notes"], ["It succeeded."])
        self.assertEqual(sorted(note.split()[1] for note in self.pool.json("why", cluster)["notes"]), [f"{cluster}.0", f"{cluster}.2"])

    def test_edit_takes_the_names_and_units_of_submit_commands(self):
        cluster = self.pool.submit(HELD_JOBS + "queue")
        self.pool.gangway("edit", cluster, "max_runtime=1h30m", "request_disk=2M", "periodic_remove=false", "+memory=3")
        job = self.pool.job(cluster)
        self.assertEqual([job[name] for name in ("MaxRuntime", "RequestDisk", "PeriodicRemove", "memory")], [5400, 2048, False, 3])
        self.assertIn("""Project='"climate"'""", self.pool.gangway("edit", cluster, "Project=climate").stderr)

    def test_wait_can_time_out_and_sees_a_removal(self):
        cluster = self.pool.submit(SLEEPER + "queue")
        self.pool.gangway("wait", "--all", "--timeout", "250ms", status=124)
        waiter = self.pool.spawn("wait", cluster, "--json")
        self.pool.gangway("rm", cluster, "--reason", "not needed")
        output, errors = waiter.communicate()
        self.assertEqual((waiter.returncode, json.loads(output)["removed"]), (1, 1))
        self.assertIn("not needed", errors)

    def test_a_wrong_file_queues_nothing(self):
        for text, expected in [
            ("executable = /bin/true\nqueue\nuniverse = parallel\nmachine_count = many\nqueue", "bad.sub:"),
            ("executable = missing\nqueue", "missing"),
            ("executable = /bin/true\nrequirements = (Cpus >\nqueue", "bad.sub:2"),
            ("", "queue"),
        ]:
            with self.subTest(text):
                self.assertIn(expected, self.pool.refusal("submit", self.pool.write("bad.sub", text).name))
        self.assertIn("absent.sub", self.pool.refusal("submit", "absent.sub"))
        self.assertIn("directory", self.pool.refusal("submit", "."))
        self.assertIn("one file at a time", self.pool.refusal("submit", "bad.sub", "bad.sub"))
        self.assertEqual(self.pool.json("q"), [])

    def test_listing_pages_through_a_long_queue_and_folds_it(self):
        cluster = self.pool.submit(HELD_JOBS + "queue 2500")
        self.assertEqual(self.pool.json("q", "--attributes", "ProcId"), [{"ProcId": proc} for proc in range(2500)])
        self.assertEqual(len(self.pool.json("q", "--limit", 1001)), 1001)
        self.assertEqual([job["ProcId"] for job in self.pool.json("q", "--constraint", "ProcId % 1200 == 5")], [5, 1205, 2405])
        self.assertRegex(self.pool.gangway("q").stdout, rf"\n{cluster} .* 2500  true\n\n2500 jobs: 0 running, 0 idle, 2500 held")
        self.assertEqual(self.pool.gangway("rm", cluster).stdout, "Removed 2500 jobs.\n")
        self.assertEqual(len(self.pool.json("history", cluster, "--attributes", "ProcId")), 2500)

    def test_hold_edit_release_and_remove(self):
        cluster = self.pool.submit(SLEEPER + "queue 2")
        self.pool.wait_status(cluster, RUNNING)
        self.assertEqual(self.pool.gangway("hold", "--constraint", "ProcId == 0", "--reason", "wrong input").stdout, "Held 1 job.\n")
        self.assertIn("wrong input", self.pool.wait_status(cluster, HELD)["HoldReason"])
        self.assertIn("wrong input", self.pool.gangway("q").stdout)
        self.pool.gangway("edit", f"{cluster}.0", "request_memory=1.5G", "JobPrio", "-5", "Nested", "[a = {1, 2}]", "Twice=2 * RequestCpus")
        job = self.pool.job(cluster)
        self.assertEqual([job[name] for name in ("RequestMemory", "JobPrio", "Twice")], [1536, -5, "/Expr(2 * RequestCpus)/"])
        self.assertEqual(len(self.pool.json("q", "--constraint", "Nested.a[1] == 2")), 1)
        self.assertIn("not held", self.pool.refusal("release", f"{cluster}.1"))
        self.assertEqual(self.pool.json("release", cluster)["changed"], 1)
        self.assertEqual(self.pool.wait_status(cluster, RUNNING)["NumJobStarts"], 2)
        self.pool.gangway("rm", "--all")
        self.pool.gangway("wait", cluster, status=1)
        self.assertEqual([job["JobStatus"] for job in self.pool.json("history", cluster)], [REMOVED] * 2)

    def test_status_shows_what_is_free(self):
        self.pool.wait_status(self.pool.submit(SLEEPER + 'requirements = Machine == "node02"\nqueue'), RUNNING)
        self.assertEqual([node["Machine"] for node in self.pool.json("status", "--constraint", "Cpus == 1")], ["node02"])
        self.assertRegex(self.pool.gangway("status", "node02").stdout, r"\nnode02 .* 1 / 2 .*\n\n1 node; 1 of 2 CPUs in use")

    def test_logs_separates_the_streams_and_picks_ranks(self):
        self.pool.write("talk", "#!/bin/sh\necho out $1; echo err $1 >&2\n")
        cluster = self.pool.submit("""
            universe = parallel
            executable = talk
            arguments = $(Node)
            machine_count = 3
            output = out.$(Node)
            error = err
            +ParallelShutdownPolicy = "WAIT_FOR_ALL"
            queue""", "--wait")
        result = self.pool.gangway("logs", cluster)
        self.assertEqual((result.stdout, result.stderr.count("err ") - result.stderr.count("err <")), ("out 0\nout 1\nout 2\n", 3))
        self.assertEqual(self.pool.json("logs", cluster, "--rank", 2)[0]["text"], "out 2\n")
        self.assertIn("no rank 3", self.pool.refusal("logs", cluster, "--rank", 3))
        self.assertIn("output =", self.pool.refusal("logs", self.pool.submit(HELD_JOBS + "queue")))

    def test_logs_follows_from_before_the_start_to_the_end(self):
        os.mkfifo(self.pool.work / "gate")
        self.pool.write("talk", "#!/bin/sh\necho first; cat gate\n")
        cluster = self.pool.submit("executable = talk\noutput = out\nhold = true\nqueue")
        follower = self.pool.spawn("logs", "-f", cluster)
        self.pool.gangway("release", cluster)
        self.assertEqual(follower.stdout.readline(), "first\n")
        (self.pool.work / "gate").write_text("last\n")
        self.assertEqual((follower.communicate()[0], follower.returncode), ("last\n", 0))

    def test_logs_does_not_pass_off_an_earlier_jobs_output(self):
        os.utime(self.pool.write("out", "old\n"), (1, 1))
        cluster = self.pool.submit("executable = /bin/echo\narguments = brand new\noutput = out\nhold = true\nqueue")
        self.assertEqual(self.pool.gangway("logs", cluster).stdout, "")
        self.pool.gangway("release", cluster)
        self.pool.gangway("wait", cluster)
        self.assertEqual(self.pool.gangway("logs", cluster).stdout, "brand new\n")

    def test_wrong_words_change_nothing(self):
        cluster = self.pool.submit(HELD_JOBS + "queue")
        for words, expected in [
            (["rm"], "--all"),
            (["rm", "--constraint", ""], "--constraint"),
            (["rm", "--user", ""], "--user"),
            (["rm", "--all", 99999], "give one"),
            (["rm", cluster, "12.x"], "12.x"),
            (["rm", 99999], "99999"),
            (["wait", 99999], "99999"),
            (["wait"], "--all"),
            (["logs", 99999], "no job 99999"),
            (["release", "--constraint", "JobStatus = 5"], "    JobStatus = 5\n              ^"),
            (["edit", cluster], "nothing to change"),
            (["edit", cluster, "JobPrio"], "has no value"),
            (["edit", cluster, "A=1", "B=("], "B: "),
            (["edit", cluster, 'Owner="other"'], "Owner"),
            (["edit", cluster, "A=1", "machine_count=2"], "submit it again"),
            (["edit", cluster, "request_cpu=2"], 'did you mean "request_cpus"'),
            (["edit", cluster, "RequestMemroy=2"], 'did you mean "RequestMemory"'),
            (["submit", "/bin/true"], "is a program"),
            (["submit", "job.sub", "A", "=", "1"], "without blanks"),
            (["scale", "--nodes", 1, 2, "job.sub"], "commas"),
            (["status", cluster], f"gangway q {cluster}"),
            (["topology", cluster], f"--job {cluster}"),
            (["status", "node09"], "no node"),
            (["history", "--limit", 0], "--limit"),
        ]:
            with self.subTest(words):
                self.assertIn(expected, self.pool.refusal(*words))
        self.assertEqual([(job["JobStatus"], "A" in job) for job in self.pool.json("q")], [(HELD, False)])

    @contextlib.contextmanager
    def terminal(self, *words, **variables):
        """Runs a command on a terminal of 80 columns, and gives a function that reads until some text has shown."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        child = self.pool.spawn(*words, stdout=theirs, stderr=theirs, env=self.pool.env | {"TERM": "xterm"} | variables)
        os.close(theirs)

        def until(text):
            shown = b""
            while text.encode() not in shown:
                self.assertTrue(select.select([ours], [], [], PATIENCE)[0], shown)
                shown += os.read(ours, 65536)
            return shown.decode()

        try:
            yield until
        finally:
            child.kill()
            os.close(ours)

    def test_colour_only_on_a_terminal_and_never_from_a_users_text(self):
        cluster = self.pool.submit(HELD_JOBS + "queue")
        self.pool.gangway("edit", cluster, 'JobBatchName="\\033[41mred\\302\\233' + "x" * 200 + '"')
        for listing in (self.pool.gangway("q").stdout, self.pool.gangway("q", "--json").stdout):
            self.assertNotRegex(listing, "[\x1b\x9b]")
        with self.terminal("q") as until:
            shown = until("1 held")
        self.assertIn("\x1b[31mheld", shown)
        self.assertIn(r"\x1b[41mred\u009b", shown)
        self.assertEqual(max(len(line) for line in re.sub("\x1b.*?m", "", shown).splitlines()), 80)
        with self.terminal("q", NO_COLOR="1") as until:
            self.assertNotIn("\x1b", until("1 held"))

    def test_watch_and_wait_keep_a_terminal_up_to_date(self):
        cluster = self.pool.submit(SLEEPER + "request_cpus = 2\nqueue 3")
        with self.terminal("q", "--watch") as watched, self.terminal("wait", cluster) as waited:
            watched("2 running, 1 idle")
            waited("0 of 3 ended, 2 running, 1 idle")
            self.pool.gangway("rm", f"{cluster}.0")
            watched("2 running, 0 idle")
            waited("1 of 3 ended")


class AcrossRestarts(PoolTest):
    def test_a_submit_and_a_wait_outlast_the_negotiator(self):
        pool = self.new_pool("--cpus", 3)
        waiter = pool.spawn("wait", held := pool.submit(HELD_JOBS + "queue"))
        pool.kill("submit")
        submitter = pool.spawn("submit", "--terse", "job.sub")
        self.assertIn("waiting for it to return", submitter.stderr.readline())
        pool.kill("negotiator")
        pool.start()
        self.assertEqual([held, int(submitter.communicate()[0])], [job["ClusterId"] for job in pool.json("q")])
        pool.gangway("release", held)
        self.assertEqual(waiter.wait(PATIENCE), 0)


class WithoutAPool(PoolTest):
    def setUp(self):
        self.pool = self.new_pool(start=False)
        self.pool.write("a.sub", "executable = /bin/echo\narguments = $(Process)\nenvironment = A=1\nrequest_memory = 2G\nqueue 2")

    def test_each_command_gives_the_one_that_starts_a_pool(self):
        for words in (["q"], ["q", "--watch"], ["status"], ["history"], ["submit", "a.sub"], ["run", "true"], ["wait", 1], ["rm", 1],
                      ["hold", 1], ["release", 1], ["edit", 1, "A=1"], ["logs", 1], ["pool", "status"]):
            with self.subTest(words):
                self.assertIn('"gangway pool start"', self.pool.refusal(*words))
        self.assertFalse(self.pool.home.exists())

    def test_a_dry_run_needs_none(self):
        jobs = self.pool.json("submit", "--dry-run", "a.sub")
        self.assertEqual([(job["ProcId"], job["Arguments"], job["Environment"], job["RequestMemory"], job["JobStatus"]) for job in jobs],
                         [(0, "0", "A=1", 2048, IDLE), (1, "1", "A=1", 2048, IDLE)])
        self.assertIn('Cmd = "/bin/echo"\n', self.pool.gangway("submit", "--dry-run", "a.sub").stdout)

    def test_every_command_has_help_with_examples_and_a_place_in_the_manual(self):
        def verbs_of(*group):
            return re.findall(r"^  (\w+) ", self.pool.gangway(*group, "--help").stdout, re.MULTILINE)

        verbs, groups = verbs_of(), ("pool", "admin")
        manual = (ROOT / "docs" / "commands.md").read_text()
        self.assertLessEqual({"submit", "run", "q", "pool"}, set(verbs))
        for words in ([[verb] for verb in verbs if verb not in (*groups, "version")] +
                      [[group, verb] for group in groups for verb in verbs_of(group)]):
            with self.subTest(words):
                self.assertRegex(self.pool.gangway(*words, "--help").stdout, r"(?s)Usage: gangway .*Examples:\n.*gangway ")
                self.assertIn(f"`{' '.join(words)}", manual)

    def test_typos_get_suggestions(self):
        self.assertIn('did you mean "submit"', self.pool.gangway("sumbit", status=2).stderr)
        self.assertIn('did you mean "--constraint"', self.pool.gangway("q", "--contraint", "true", status=2).stderr)
        for words, meant in [(["cancel", 1], "rm"), (["stop"], "pool stop"), (["run", "-np", 4, "true"], "-n"),
                             (["submit", "-wait", "a.sub"], "--wait")]:
            self.assertIn(f'did you mean "{meant}"', self.pool.gangway(*words, status=2).stderr)
        self.assertIn("options follow the command", self.pool.gangway("--json", "q", status=2).stderr)
        self.assertIn("Usage:", self.pool.gangway(status=2).stderr)

    def test_help_runs_nothing(self):
        self.assertIn("Usage: gangway run", self.pool.gangway("help", "run", "true").stdout)
        self.assertIn("Usage: gangway pool exec", self.pool.gangway("help", "pool", "exec", "true").stdout)

    def test_a_full_disk_under_the_output_is_an_error(self):
        self.assertIn("No space", self.pool.run("sh", "-c", "gangway submit --dry-run a.sub > /dev/full", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
