"""gangway run: a job that behaves like a child process."""

import collections
import json
import signal
import subprocess
import unittest

from pool import BUILD, REMOVED, PoolTest, is_alive, wait_for


class Run(PoolTest):
    POOL = ["--nodes", 4, "--cpus", 4, "--memory", "4G"]

    def shell(self, script, *options, **more):
        return self.pool.gangway("run", *options, "--", "sh", "-c", script, **more)

    def last_job(self):
        return self.pool.json("history", "--limit", 1)[0]

    def test_output_error_and_status_are_the_programs_own(self):
        result = self.shell("echo out; echo err >&2; echo again > /dev/stderr; printf end; exit 3", status=3)
        self.assertEqual((result.stdout, result.stderr), ("out\nend", "err\nagain\n"))

    def test_words_directory_and_environment_arrive_untouched(self):
        words = ["two words", "", "it's", '"', "$(Process)", "$HOME", "$$(Memory)", "#x", "a\nb", "--label", "[a,b]", "é\\"]
        self.assertEqual(self.pool.gangway("run", "printf", "%s|", *words).stdout, "|".join(words) + "|")
        self.assertEqual(self.shell('pwd; echo "$ODD"', env={"ODD": "a 'b' \"c\"\nd"}).stdout, f"{self.pool.work}\na 'b' \"c\"\nd\n")

    def test_input_reaches_a_single_job_and_only_rank_zero_of_a_gang(self):
        text = "".join(f"line {n}\n" for n in range(100_000))
        self.assertEqual(self.pool.gangway("run", "cat", input=text).stdout, text)
        self.assertEqual(self.pool.gangway("run", "cat", input="").stdout, "")
        counts = self.pool.gangway("run", "-N", 2, "--label", "wc", "-l", input=text).stdout
        self.assertEqual(sorted(counts.splitlines()), ["0: 100000", "1: 0"])

    def test_a_detached_job_writes_to_files_and_a_token_queues_it_once(self) -> None:
        first, again = (self.shell("echo copy $GANGWAY_COPY", "--detach", "--copies", 2, "--token", "t1", "--json").stdout for _ in range(2))
        self.assertEqual(first, again)
        cluster = json.loads(first)["cluster"]
        self.pool.gangway("wait", cluster)
        self.assertEqual(self.pool.read(f"gangway-{cluster}.1.out"), "copy 1\n")
        self.assertIn("leave mpirun out", self.shell("cd . && mpirun ./a", "--detach", "--estimate", "-n", 2).stderr)
        self.assertIn("add --detach", self.pool.refusal("run", "--copies", 2, "true"))

    def test_an_input_that_cannot_be_read_is_reported(self):
        self.assertIn("cannot read standard input", self.pool.run("sh", "-c", "gangway run cat < .").stderr)

    def test_output_is_live_and_input_interactive(self):
        for options in ([], ["-N", 2]):
            with self.subTest(options):
                child = self.pool.spawn("run", *options, "cat", stdin=subprocess.PIPE)
                child.stdin.write("ping\n")
                child.stdin.flush()
                self.assertEqual(child.stdout.readline(), "ping\n")
                self.assertEqual(child.communicate()[0], "")
                self.assertEqual(child.returncode, 0)

    def test_an_input_that_stays_open_does_not_hold_the_command(self):
        self.assertEqual(self.pool.spawn("run", "true", stdin=subprocess.PIPE).wait(60), 0)

    def test_an_mpi_program_spans_the_nodes(self):
        output = self.pool.gangway("run", "-N", 4, BUILD / "examples/hello/hello").stdout
        self.assertEqual(sorted(line.split()[3] for line in output.splitlines()), ["0", "1", "2", "3"])
        self.assertEqual(len({line.split()[-1] for line in output.splitlines()}), 4)

    def test_slots_spread_over_exactly_the_nodes_asked_for(self):
        for options, expected in [(["-N", 2, "-n", 6], [3, 3]), (["-N", 4, "-n", 6], [1, 1, 2, 2]), (["-n", 4], [4])]:
            with self.subTest(options):
                nodes = self.shell("echo $GANGWAY_NODE", *options).stdout.split()
                self.assertEqual(sorted(collections.Counter(nodes).values()), expected)

    def test_no_line_of_a_gang_is_lost_or_torn(self):
        lines = self.shell("seq -f %09000.0f 200", "-N", 4).stdout.splitlines()
        self.assertEqual(collections.Counter(lines), {f"{n:09000}": 4 for n in range(1, 201)})

    def test_requests_reach_the_ad(self):
        node = self.shell("echo $GANGWAY_NODE", "-c", 2, "--mem", "1.5G", "--time", "10m", "--exclusive", "--name", "trial",
                          "--constraint", 'Machine == "node03"').stdout
        self.assertEqual(node, "node03\n")
        job = self.last_job()
        self.assertEqual([job[name] for name in ("RequestCpus", "RequestMemory", "MaxRuntime", "Exclusive", "JobBatchName")],
                         [2, 1536, 600, True, "trial"])

    def test_a_failure_names_rank_node_and_cause(self):
        result = self.shell("[ $_CONDOR_PROCNO != 2 ] || { echo $GANGWAY_NODE; kill -SEGV $$; }", "-N", 4, status=128 + signal.SIGSEGV)
        self.assertRegex(result.stderr, f"rank 2.*{result.stdout.strip()}.*(SEGV|Segmentation)")

    def test_a_job_past_its_time_is_ended_and_leaves_the_queue(self):
        self.assertRegex(self.pool.refusal("run", "--time", 1, "sleep", 600), "limit of 1s.*--time")
        wait_for(lambda: not self.pool.json("q"), "the job to leave")

    def test_a_signal_removes_the_job(self):
        for how, options in [(signal.SIGINT, ["-N", 2]), (signal.SIGTERM, [])]:
            with self.subTest(how):
                child = self.pool.spawn("run", *options, "sh", "-c", "echo $$; exec sleep 600")
                pid = int(child.stdout.readline())
                child.send_signal(how)
                self.assertEqual(child.wait(60), 128 + how)
                self.assertFalse(is_alive(pid))
                self.assertEqual(self.last_job()["JobStatus"], REMOVED)

    def test_a_reader_that_leaves_ends_the_job(self):
        self.assertEqual(self.pool.run("sh", "-c", "gangway run yes | head -n 2").stdout, "y\ny\n")
        wait_for(lambda: not self.pool.json("q"), "the job to leave")

    def test_a_job_that_must_wait_says_so(self):
        self.pool.submit("executable = /bin/sleep\narguments = 600\nrequest_cpus = 4\nqueue 4")
        child = self.pool.spawn("run", "echo", "at last")
        self.assertIn("gangway why", child.stderr.readline())
        self.pool.gangway("rm", "--constraint", "RequestCpus == 4")
        self.assertEqual(child.communicate()[0], "at last\n")

    def test_it_outlasts_a_restart_of_the_daemons(self):
        child = self.pool.spawn("run", "-N", 2, "sh", "-c", "echo up; read word; exit ${word:-0}", stdin=subprocess.PIPE)
        child.stdout.readline()
        self.pool.kill("negotiator")
        self.pool.kill("submit")
        self.pool.start()
        child.communicate("5\n")
        self.assertEqual(child.returncode, 5)

    def test_bad_requests_queue_nothing(self):
        self.pool.write("plain.txt", "data")
        self.pool.write("local", "#!/bin/sh\n")
        self.pool.write("job.sub", "queue")
        before = len(self.pool.json("history"))
        for words, status, expected in [
            (["no-such-program"], 127, "on your PATH"),
            (["local"], 127, 'did you mean "./local"'),
            (["./plain.txt"], 126, "chmod +x"),
            (["job.sub"], 126, "gangway submit job.sub"),
            (["echo hi"], 127, "sh -c"),
            (["-N", 2, "./mpirun"], 127, "takes the place of mpirun"),
            ([], 2, "no command"),
            (["-N", 4, "-n", 2, "true"], 2, "-n 2 is the total"),
            (["-N", "-1", "true"], 2, "from 1 to 65536"),
            (["--time", "soon", "true"], 2, "--time"),
            (["--constraint", "Cpus >", "true"], 2, "^"),
        ]:
            with self.subTest(words):
                self.assertIn(expected, self.pool.gangway("run", *words, status=status).stderr)
        self.assertEqual((self.pool.json("q"), len(self.pool.json("history"))), ([], before))

    def test_a_job_that_no_node_could_run_fails_at_once(self):
        for options in (["-N", 5], ["-c", 5], ["--gpus", 1], ["--mem", "1T"]):
            with self.subTest(options):
                self.assertIn("node", self.pool.refusal("run", *options, "true"))
        self.assertEqual(self.pool.json("q"), [])

    def test_a_script_that_cannot_start_gives_the_reason(self):
        self.pool.write("broken", "#!/no/such/interpreter\n")
        self.assertIn("/no/such/interpreter", self.pool.refusal("run", "./broken"))
        wait_for(lambda: not self.pool.json("q"), "the job to leave")


if __name__ == "__main__":
    unittest.main()
