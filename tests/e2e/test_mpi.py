"""Unmodified MPI programs across agents, and each way in which a gang can fail."""

import errno
import fcntl
import importlib.util
import os
import re
import unittest

from mpi_programs import RING, TROUBLE, compiled, example, gang, needed, prefix_in
from pool import COMPLETED, HELD, SYSTEM_PYTHON, PoolTest, is_alive, wait_for

# A problem that takes a moment, on a grid of 2 x 2. hpcc reads the first words of each line.
HPCC_INPUT = "\n".join(["", "", "HPL.out", "8", "1", "200", "1", "40", "0", "1", "2", "2", "16.0", "1", "2", "1", "4", "1", "2",
                        "1", "1", "1", "1", "1", "1", "2", "64", "0", "0", "1", "8", "#", "0", "100", "0", "40", ""])


class GangTest(PoolTest):
    POOL = ["--nodes", "4", "--cpus", "4"]

    def finish(self, text):
        return self.pool.wait_status(self.pool.submit(text), COMPLETED)

    def output_of(self, text):
        self.assertEqual(self.finish(text).get("ExitCode"), 0, self.pool.read("err"))
        return self.pool.read("out")

    def assert_blamed(self, job, rank, cause):
        node = job["AllRemoteHosts"].split(",")[rank]
        self.assertEqual((job["FailedRank"], job["FailedNode"]), (rank, node))
        self.assertIn(cause, job["ExitReason"])
        self.assertEqual(job["NumJobStarts"], 1)
        self.assertEqual([line for line in self.pool.processes().values() if "trouble" in line], [])


class Programs(GangTest):
    def test_an_uneven_layout(self):
        self.assertIn("ring of 5 ranks on 3 nodes: token 10, allreduce 10: ok", self.output_of(gang(example("ring"), "", 5, 2)))

    def test_direct_modex(self):
        lazy = 'environment = "OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0"'
        self.assertIn("allreduce 6: ok", self.output_of(gang(example("ring"), more=lazy)))

    def test_one_sided_calls(self):
        self.assertEqual(self.output_of(gang(compiled(TROUBLE), "window", 4, 2)), "sum 6 of 4\n")

    def test_a_script_may_prepare_and_then_run_the_program(self):
        script = self.pool.write("wrap.sh", f"#!/bin/sh\nexport PREPARED=1\n{example('ring')}\necho after $_CONDOR_PROCNO\n")
        output = self.output_of(gang(script, slots=2))
        for line in ("allreduce 1: ok", "after 0", "after 1"):
            self.assertIn(line, output)

    def test_several_gangs_at_once(self):
        clusters = [self.pool.submit(gang(compiled(TROUBLE), "gate open", 2, more=f"output = out{n}")) for n in range(3)]
        wait_for(lambda: all(self.pool.read(f"out{n}").count("waiting") == 2 for n in range(3)), "all gangs to start")
        self.pool.write("open", "")
        self.pool.gangway("wait", *clusters)
        for n in range(3):
            self.assertIn("sum 1 of 2\n", self.pool.read(f"out{n}"))

    @unittest.skipUnless(importlib.util.find_spec("mpi4py"), "mpi4py is not installed")
    def test_mpi4py(self):
        self.pool.write("gather.py", """
            from mpi4py import MPI
            squares = MPI.COMM_WORLD.gather(MPI.COMM_WORLD.rank ** 2)
            if squares:
                print(squares)
            """)
        self.assertEqual(self.output_of(gang(SYSTEM_PYTHON, "gather.py")), "[0, 1, 4, 9]\n")

    def test_hpcc_passes_its_own_checks(self):
        (self.pool.work / "hpccinf.txt").write_text(HPCC_INPUT)
        self.output_of(gang(needed("hpcc"), slots=4, per_node=2))
        report = self.pool.read("hpccoutf.txt")
        self.assertIn("\nSuccess=1\n", report)
        self.assertIn("\nCommWorldProcs=4\n", report)
        self.assertNotIn("FAILED", report)

    def test_mpich(self):
        self.assertIn("ring of 3 ranks on 2 nodes: token 3, allreduce 3: ok", self.output_of(gang(compiled(RING, "mpicc.mpich"), "", 3, 2)))

    def test_open_mpi_5(self):
        mpicc = prefix_in("GANGWAY_OPENMPI5", "an Open MPI 5") / "bin/mpicc"
        self.assertIn("ring of 3 ranks on 2 nodes: token 3, allreduce 3: ok", self.output_of(gang(compiled(RING, str(mpicc)), "", 3, 2)))


class Failures(GangTest):
    def test_abort(self):
        job = self.finish(gang(compiled(TROUBLE), "abort 2"))
        self.assert_blamed(job, 2, "MPI_Abort")
        self.assertEqual(job["ExitCode"], 7)

    def test_abort_under_mpich(self):
        job = self.finish(gang(compiled(TROUBLE, "mpicc.mpich"), "abort 1", 2))
        self.assert_blamed(job, 1, "MPI_Abort")
        self.assertEqual(job["ExitCode"], 7)

    def test_crash(self):
        job = self.finish(gang(compiled(TROUBLE), "crash 3", 4, 2))
        self.assert_blamed(job, 3, "signal 9")
        self.assertEqual(job["ExitSignal"], 9)

    def test_exit_without_finalize(self):
        self.assert_blamed(self.finish(gang(compiled(TROUBLE), "unfinalized 1")), 1, "MPI_Finalize")

    def test_exit_while_the_others_wait_in_init(self):
        job = self.finish(gang(compiled(TROUBLE), "early 3"))
        self.assert_blamed(job, 3, "MPI_Init")
        self.assertNotEqual(job["ExitCode"], 0)

    def test_a_bad_status_after_finalize(self):
        job = self.finish(gang(compiled(TROUBLE), "late 1", 2))
        self.assert_blamed(job, 1, "status 5")

    def test_a_gang_that_cannot_start_on_one_node_starts_on_none(self):
        for rank in range(3):
            (self.pool.work / f"dir{rank}").mkdir()
        script = self.pool.write("mark.sh", "#!/bin/sh\ntouch started\n")
        job = self.pool.wait_status(self.pool.submit(gang(script, more="output = dir$(Node)/out")), HELD)
        self.assertIn("dir3/out", job["HoldReason"])
        self.assertFalse((self.pool.work / "started").exists())
        wait_for(lambda: all(node["Cpus"] == 4 for node in self.pool.json("status")), "every slot to be free")
        (self.pool.work / "dir3").mkdir()
        self.pool.gangway("release", job["ClusterId"])
        self.pool.gangway("wait", job["ClusterId"])


class WithoutMpi(GangTest):
    def test_the_gang_ends_with_node_0(self):
        script = self.pool.write("job.sh", """
            #!/bin/sh
            if [ $_CONDOR_PROCNO = 1 ]; then echo $$ > pid; exec sleep 600; fi
            if [ $_CONDOR_PROCNO = 2 ]; then exit 0; fi
            until [ -s pid ]; do sleep 0.02; done
            """)
        self.assertEqual(self.finish(gang(script, slots=3))["ExitCode"], 0)
        self.assertFalse(is_alive(int(self.pool.read("pid"))))

    def test_ranks_that_share_a_file_tear_no_line(self):
        # Each line is longer than a pipe's atomic write, and is written in pieces.
        script = self.pool.write("job.sh", """
            #!/bin/bash
            printf -v piece '%03000d' 0
            for line in {1..100}; do for part in 1 2 3; do printf %s "${piece//0/$_CONDOR_PROCNO}"; done; echo; done
            printf 'last %s' $_CONDOR_PROCNO >&2
            """)
        self.pool.write("out", "left from before\n")
        output = self.output_of(gang(script, "", 6, 2, 'error = out\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"'))
        # A last line that has no newline gets none, so whatever comes next follows it at once.
        self.assertEqual(sorted(re.findall(r"last (\d)", output)), list("012345"))
        expected = [rank * 9000 for rank in "012345" for _ in range(100)]
        self.assertTrue(sorted(re.sub(r"last \d", "", output).splitlines()) == expected, "lines were torn or lost")

    def test_output_that_cannot_be_written_holds_the_gang(self):
        job = self.pool.wait_status(self.pool.submit(gang("/bin/echo", "hello", 2, more="output = /dev/full")), HELD)
        self.assertIn("cannot write the output file /dev/full: No space left on device", job["HoldReason"])
        self.assertEqual((job["HoldReasonCode"], job["HoldReasonSubCode"], job["NumJobStarts"]), (12, errno.ENOSPC, 1))

    def test_output_that_is_stuck_when_node_0_has_ended_holds_the_gang(self):
        pool = self.new_pool("--nodes", 1, "--cpus", 2, config='[jobs]\nkill_grace = "1s"\n')
        os.mkfifo(pool.work / "out")
        with open(pool.work / "out", "r+b", buffering=0) as unread:
            unread.write(bytes(fcntl.fcntl(unread, fcntl.F_GETPIPE_SZ)))
            job = pool.wait_status(pool.submit(gang("/bin/echo", "hello", 2, 2)), HELD)
        self.assertIn(f"{pool.work}/out did not take the last lines", job["HoldReason"])

    def test_a_lone_rank_loses_and_gains_nothing(self):
        result = self.pool.gangway("run", "-N", 1, "--", "sh", "-c", "echo a; echo b > /dev/stdout; printf c")
        self.assertEqual(result.stdout, "a\nb\nc")

    def test_labels_and_input_for_rank_0(self):
        result = self.pool.gangway("run", "-N", 2, "--label", "--", "sh", "-c", "echo read $(cat)", input="this\n")
        self.assertEqual(sorted(result.stdout.splitlines()), ["0: read this", "1: read"])


if __name__ == "__main__":
    unittest.main()
