"""File transfer between the submit host's agent and the nodes' agents."""

import collections
import hashlib
import os
import signal
import unittest

from pool import BUILD, HELD, RUNNING, PoolTest, wait_for

GANG = 'universe = parallel\nmachine_count = 4\nslots_per_node = 2\n'
WAIT_FOR_ALL = '+ParallelShutdownPolicy = "WAIT_FOR_ALL"\n'


class TransferTest(PoolTest):
    def start(self, script, commands=""):
        """The script can wait for the test with `gate`, which returns once open_gate() has been called."""
        self.pool.write("job", f"#!/bin/sh\ngate() {{ until [ -e {self.pool.work}/.open ]; do sleep 0.05; done; }}\n{script}\n")
        return self.pool.submit(f"executable = job\nshould_transfer_files = YES\noutput = out\nerror = err\n{commands}\nqueue")

    def open_gate(self):
        (self.pool.work / ".open").touch()

    def complete(self, script, commands="", status=0):
        self.pool.gangway("wait", self.start(script, commands), status=status)

    def hold_of(self, script, commands):
        job = self.pool.wait_status(self.start(script, commands), HELD)
        return job["HoldReasonCode"], job["HoldReason"]

    def files(self):
        """All in the working directory but what start() and open_gate() put there."""
        found = {str(path.relative_to(self.pool.work)) for path in self.pool.work.rglob("*") if not path.is_dir()}
        return found - {"job", "job.sub", "out", "err", ".open"}


class Transfer(TransferTest):
    POOL = ["--nodes", 3, "--cpus", 3]
    CONFIG = """
        [transfer]
        concurrent = 2
        [[nodes]]
        names = "node03"
        attributes = { FileSystemDomain = "elsewhere" }
    """

    def test_the_job_runs_in_scratch_and_new_and_changed_files_return(self):
        for name in ("data/same", "data/changed", "data/stdin"):
            self.pool.write(name, "given\n")
        self.complete('[ "$PWD" = "$_CONDOR_SCRATCH_DIR" ] || exit 1\ncat same -; echo oops >&2; echo GIVEN > changed\n'
                      "echo new > 'new file'; chmod 750 new*; mkdir sub; touch sub/ignored; mkfifo pipe; ln -s /etc/passwd link",
                      "transfer_input_files = data/same, data/changed\ninput = data/stdin")
        self.assertEqual([self.pool.read(name) for name in ("out", "err", "changed", "data/changed")], ["given\ngiven\n", "oops\n", "GIVEN\n", "given\n"])
        self.assertEqual(self.files(), {"data/same", "data/changed", "data/stdin", "changed", "new file"})
        self.assertEqual((self.pool.work / "new file").stat().st_mode & 0o777, 0o750)

    def test_a_trailing_slash_means_the_contents_both_ways(self):
        for name in ("whole/a", "whole/deep/b", "contents/c", "contents/deep/d"):
            self.pool.write(name, name)
        self.complete("find . -type f ! -name '.*' ! -name '_condor*' | sort; mkdir -p r/s t/u empty; touch r/s/x t/u/y",
                      "transfer_input_files = whole, contents/\ntransfer_output_files = r/s, t/, empty")
        self.assertEqual(self.pool.read("out").split(), ["./c", "./deep/d", "./job", "./whole/a", "./whole/deep/b"])
        self.assertEqual(self.files() - {"whole/a", "whole/deep/b", "contents/c", "contents/deep/d"}, {"s/x", "u/y"})
        self.assertTrue((self.pool.work / "empty").is_dir())

    def test_the_names_of_files_may_depend_on_the_node(self):
        self.pool.write("for.node02", "text")
        self.complete("cp for.* copy", 'requirements = Machine == "node02"\ntransfer_input_files = for.$$(Machine)\n'
                      'transfer_output_remaps = "copy = from.$$(Machine)"')
        self.assertEqual(self.pool.read("from.node02"), "text")

    def test_relative_paths_can_be_preserved(self):
        self.pool.write("a/b/in", "text")
        self.complete("cp a/b/in a/copy", "transfer_input_files = a/b/in\ntransfer_output_files = a/copy\npreserve_relative_paths = true")
        self.assertEqual(self.pool.read("a/copy"), "text")

    def test_remaps_place_files_and_trees(self):
        self.complete("mkdir d; touch a b junk d/c", "transfer_output_files = a, b, junk, d\n"
                      f'transfer_output_remaps = "a = new/a.$(Process); b = {self.pool.work}/absolute; junk = /dev/null; d = tree"')
        self.assertEqual(self.files(), {"new/a.0", "absolute", "tree/c"})

    def test_if_needed_transfers_only_to_another_file_system_domain(self):
        for node, transfers in [("node01", False), ("node03", True)]:
            with self.subTest(node):
                self.complete("pwd", f'should_transfer_files = IF_NEEDED\nrequirements = Machine == "{node}"')
                self.assertEqual(self.pool.read("out") != f"{self.pool.work}\n", transfers)

    def test_the_executable_may_stay_where_it_is(self):
        self.complete('echo "$0"; ls', "transfer_executable = false\n" + f"executable = {self.pool.work}/job")
        self.assertEqual(self.pool.read("out").split(), [f"{self.pool.work}/job", "_condor_stderr", "_condor_stdout"])

    def test_outputs_are_unseen_until_the_end_unless_streamed(self):
        cluster = self.start("echo early >&2; echo early > result; echo early; gate; echo late", "stream_output = true")
        wait_for(lambda: self.pool.read("out") == "early\n", "streamed output")
        self.assertEqual((self.pool.read("err"), self.files()), ("", set()))
        self.open_gate()
        self.pool.gangway("wait", cluster)
        self.assertEqual([self.pool.read(name) for name in ("out", "err", "result")], ["early\nlate\n", "early\n", "early\n"])

    def test_on_success_returns_files_only_after_success(self):
        self.complete("touch partial; echo why >&2; exit 1", "when_to_transfer_output = ON_SUCCESS", status=1)
        self.assertEqual((self.files(), self.pool.read("err")), (set(), "why\n"))
        self.complete("touch whole", "when_to_transfer_output = ON_SUCCESS")
        self.assertEqual(self.files(), {"whole"})

    def test_an_evicted_job_returns_no_files_but_may_keep_them_for_its_next_start(self):
        for when, expected in [("ON_EXIT", "try\n"), ("ON_EXIT_OR_EVICT", "try\ntry\n")]:
            with self.subTest(when):
                self.pool.write("state", "old")
                for name in (".open", "out"):
                    (self.pool.work / name).unlink(missing_ok=True)
                cluster = self.start("echo try >> state; echo up; gate", f"when_to_transfer_output = {when}\nstream_output = true")
                wait_for(lambda: self.pool.read("out"), "the first attempt")
                self.pool.gangway("hold", cluster)
                wait_for(lambda: all(node["Cpus"] == 3 for node in self.pool.json("status")), "the attempt to end")
                self.assertEqual(self.pool.read("state"), "old")
                self.open_gate()
                self.pool.gangway("release", cluster)
                self.pool.gangway("wait", cluster)
                self.assertEqual(self.pool.read("state"), expected)

    def test_each_rank_gets_its_own_copy_and_shares_the_output(self):
        self.pool.write("in", "given\n")
        self.complete("echo $1 >> in; cp in mine.$1; echo $1 > same; seq -f $1%09000.0f 300",
                      GANG + WAIT_FOR_ALL + "arguments = $(Node)\ntransfer_input_files = in")
        self.assertEqual([self.pool.read(f"mine.{rank}") for rank in range(4)], [f"given\n{rank}\n" for rank in range(4)])
        self.assertEqual(self.pool.read("same"), "0\n")
        self.assertEqual(collections.Counter(self.pool.read("out").splitlines()),
                         {f"{rank}{n:09000}": 1 for rank in range(4) for n in range(1, 301)})

    def test_a_gang_that_ends_with_rank_zero_returns_every_ranks_files_and_a_removed_one_none(self):
        script = "touch made.$1; echo up; [ $1 = 0 ] || exec sleep 600; gate"
        for removed in (True, False):
            (self.pool.work / "out").unlink(missing_ok=True)
            cluster = self.start(script, GANG + "arguments = $(Node)\nstream_output = true")
            wait_for(lambda: self.pool.read("out").count("up") == 4, "all ranks")
            self.pool.gangway("rm", cluster) if removed else self.open_gate()
            self.pool.gangway("wait", cluster, status=int(removed))
            self.assertEqual(self.files(), set() if removed else {f"made.{rank}" for rank in range(4)})

    def test_an_mpi_program_is_transferred_and_runs(self):
        self.complete("", GANG + f"executable = {BUILD}/examples/hello/hello")
        self.assertEqual(self.pool.read("out").count(" of 4 "), 4)

    def test_many_jobs_share_the_few_turns(self):
        self.pool.write("job", "#!/bin/sh\necho $1 > made.$1\n")
        self.pool.submit("executable = job\nshould_transfer_files = YES\narguments = $(Process)\nqueue 40", "--wait")
        self.assertEqual({self.pool.read(name) for name in self.files()}, {f"{n}\n" for n in range(40)})

    def test_an_input_that_has_gone_holds_the_job_until_it_is_back(self):
        self.pool.write("in", "back")
        cluster = self.start("cat in", "transfer_input_files = in\nhold = true")
        (self.pool.work / "in").rename(self.pool.work / "away")
        self.pool.gangway("release", cluster)
        self.assertRegex(self.pool.refusal("wait", cluster), f"{self.pool.work}/in: No such file")
        job = self.pool.job(cluster)
        self.assertEqual((job["HoldReasonCode"], job["HoldReasonSubCode"]), (13, 2))
        (self.pool.work / "away").rename(self.pool.work / "in")
        self.pool.gangway("release", cluster)
        self.pool.gangway("wait", cluster)
        self.assertEqual(self.pool.read("out"), "back")

    def test_a_missing_output_holds_the_job_and_the_rest_still_returns(self):
        code, reason = self.hold_of("touch made; echo why >&2", "transfer_output_files = absent, made")
        self.assertEqual((code, self.files(), self.pool.read("err")), (12, {"made"}, "why\n"))
        self.assertIn("did not make absent", reason)

    def test_an_output_that_cannot_be_written_waits_on_the_node_until_a_release(self):
        self.pool.write("a", "old")
        (self.pool.work / "b").mkdir()
        cluster = self.start(f"echo new | tee a b c; echo ran >> {self.pool.work}/.runs")
        job = self.pool.wait_status(cluster, HELD)
        self.assertEqual((job["HoldReasonCode"], self.files(), self.pool.read("a")), (12, {"a", "c", ".runs"}, "new\n"))
        self.assertIn(f"{self.pool.work}/b", job["HoldReason"])
        (self.pool.work / "b").rmdir()
        (self.pool.work / "c").unlink()
        self.pool.gangway("release", cluster)
        self.pool.gangway("wait", cluster)
        self.assertEqual((self.files(), self.pool.read("b"), self.pool.read(".runs")), ({"a", "b", ".runs"}, "new\n", "ran\n"))

    def test_a_jobs_own_limit_on_size_holds_it(self):
        code, reason = self.hold_of("truncate -s 2M large", "max_transfer_output_mb = 1")
        self.assertEqual((code, self.files()), (12, set()))
        self.assertIn("limit of 1 MiB", reason)

    def test_no_output_comes_from_outside_the_sandbox(self):
        secret = self.pool.write("private/secret", "text")
        for script, output in [(f"ln -s {secret} link", "link"), (f"ln -s {secret.parent} up", "up/secret"),
                               (f"mkdir d; ln -s {secret} d/link", "d"), ("", "../../agent.log"), ("", secret)]:
            with self.subTest(output):
                code, reason = self.hold_of(script, f'+TransferOutput = "{output}"')
                self.assertIn("scratch directory", reason)
                self.assertEqual(self.files(), {"private/secret"})


class Restarts(TransferTest):
    def setUp(self):
        self.pool = self.new_pool("--nodes", 2, "--cpus", 3)

    def test_a_stream_goes_on_across_restarts_of_both_agents_and_repeats_nothing(self):
        self.pool.write("in", "given")
        cluster = self.start(f"echo a$1; until [ -e {self.pool.work}/.more ]; do sleep 0.05; done; echo b$1; gate; echo c$1; touch made.$1",
                             GANG + WAIT_FOR_ALL + "arguments = $(Node)\nstream_output = true\ntransfer_input_files = ./in")
        wait_for(lambda: self.pool.read("out").count("a") == 4, "the first lines")
        for name in ("submit", "node01"):
            self.pool.kill(name)
        (self.pool.work / ".more").touch()
        self.pool.start()
        wait_for(lambda: self.pool.read("out").count("b") == 4, "the stream to go on")
        self.pool.kill("node02")
        self.open_gate()
        self.pool.start().gangway("wait", cluster)
        self.assertEqual(sorted(self.pool.read("out").split()), [f"{word}{rank}" for word in "abc" for rank in range(4)])
        self.assertEqual(self.files(), {".more", "in"} | {f"made.{rank}" for rank in range(4)})
        self.assertEqual(self.pool.job(cluster)["NumJobStarts"], 1)

    def test_a_large_output_cut_on_either_side_arrives_whole(self):
        size = 256 << 20
        self.pool.write("large", "old")
        cluster = self.start(f"echo head > large; truncate -s {size} large", 'requirements = Machine == "node01"')
        drafts = lambda: list(self.pool.work.glob(".gangway-*"))
        for victim in ("submit", "node01"):
            pid = self.pool.pid(victim)
            wait_for(drafts, "the transfer to begin")
            os.kill(pid, signal.SIGKILL)
            self.assertIn((self.pool.work / "large").stat().st_size, (3, size))
            wait_for(lambda: self.pool.pid(victim) is None, "the agent to die")
            self.pool.start()
            if (self.pool.work / "large").stat().st_size == size:
                break
        self.pool.gangway("wait", cluster)
        with open(self.pool.work / "large", "rb") as large:
            self.assertEqual(hashlib.file_digest(large, "sha1").digest(), hashlib.sha1(b"head\n".ljust(size, b"\0")).digest())
        self.assertEqual((self.files(), self.pool.job(cluster)["NumJobStarts"]), ({"large"}, 1))

    def test_a_job_that_waits_for_its_inputs_can_be_removed(self):
        socket = self.pool.home / "agents" / "submit" / "peers.sock"
        socket.rename(socket.with_name("away"))
        cluster = self.start("true")
        self.pool.wait_status(cluster, RUNNING)
        self.pool.empty()
        self.assertEqual(self.pool.json("wait", cluster, status=1)["removed"], 1)


if __name__ == "__main__":
    unittest.main()
