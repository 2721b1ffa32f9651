"""An ordinary user finds every file, in a joined pool with untouched settings, with and without a shared /home."""

import shutil
import unittest
from pathlib import Path

from hosts import HOME, Host, HostsTest, Login, Network
from mpi_programs import compiled, gang
from pool import HELD, PATIENCE, ROOT, wait_for
from user_guide import follow_guide

CRASHING_RANK = """
    #!/usr/bin/python3
    import os, signal
    from mpi4py import MPI
    rank = MPI.COMM_WORLD.rank
    os.makedirs(f"fields/{rank}")
    with open(f"fields/{rank}/step", "w") as file:
        file.write(str(rank))
    print("rank", rank, "has written", flush=True)
    MPI.COMM_WORLD.Barrier()
    if rank == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    signal.pause()
    """


class Results(HostsTest):
    """What holds whether or not the home is shared."""

    SHARED_HOME: bool
    network: Network
    manager: Host
    nodes: list[Host]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(cls.SHARED_HOME)
        cls.manager = cls.network.manager()
        cls.nodes = [cls.network.join(f"n{number}", "--cpus", 2) for number in range(1, 5)]

    def setUp(self) -> None:
        directory = Path("/home/alice") / self._testMethodName
        self.manager.user("alice").run("mkdir", directory)
        self.alice: Login = self.manager.user("alice", directory)
        self.addCleanup(self.alice.empty)

    def start(self, script: str, commands: str = "", count: int = 1) -> int:
        self.alice.write("job", f"#!/bin/sh\n{script}\n")
        return self.alice.submit(f"executable = job\n{commands}\nqueue {count}")

    def files(self) -> dict[str, str]:
        paths = (path for path in self.alice.work.rglob("*") if path.is_file() and path.name not in ("job", "job.sub"))
        return {str(path.relative_to(self.alice.work)): path.read_text() for path in paths}

    def test_the_user_guide(self) -> None:
        follow_guide(self, self.alice, own_pool=False)
        self.assertEqual([self.alice.read(f"tries.{case}").count("try") for case in range(50)], [2, 1, 1, 1, 1] * 10)

    def test_jobs_that_append_to_one_file_lose_no_line(self) -> None:
        earlier = [f"old {number}" for number in range(1000)]
        self.alice.write("results.csv", "\n".join(earlier) + "\n")
        said = self.alice.gangway("wait", self.start("echo new $1 >> results.csv", "arguments = $(Process)", 10)).stderr
        files = self.files()
        self.assertCountEqual("".join(files.values()).splitlines(), earlier + [f"new {number}" for number in range(10)])
        self.assertEqual(len(files), 1 if self.SHARED_HOME else 11)
        self.assertEqual("the earlier results.csv is kept as" in said, not self.SHARED_HOME)

    def test_jobs_that_name_one_output_keep_every_line_and_none_of_an_earlier_cluster(self) -> None:
        self.alice.write("all.out", "earlier\n")
        self.alice.gangway("wait", self.start("seq -f $1:%g 500", "arguments = $(Process)\noutput = all.out", 12))
        self.assertCountEqual(self.alice.read("all.out").split(), [f"{job}:{n}" for job in range(12) for n in range(1, 501)])

    def test_a_gang_that_crashes_leaves_every_ranks_files(self) -> None:
        self.alice.write("job", CRASHING_RANK)
        self.assertIn("rank 3 on", self.alice.refusal("wait", self.alice.submit(gang("job", slots=6, per_node=2))))
        files = self.files()
        self.assertEqual([files.get(f"fields/{rank}/step") for rank in range(6)], list("012345"))
        self.assertEqual(files["out"].count("has written"), 6)

    def test_a_gang_without_mpi_fails_with_a_slot_that_crashed(self) -> None:
        # The two slots are on one node, and so in one directory.
        self.alice.write("job", "#!/bin/sh\n[ $_CONDOR_PROCNO = 0 ] || { echo $$ > p; mv p pid; kill -SEGV $$; }\n"
                                "until [ -e pid ] && [ ! -e /proc/$(cat pid) ]; do sleep 0.05; done\n")
        self.assertRegex(self.alice.refusal("wait", self.alice.submit(gang("job", slots=2, per_node=2))),
                         r"rank 1 on n\d was killed by signal 11")

    def test_a_job_at_its_time_limit_leaves_its_files_and_goes_on_from_them(self) -> None:
        cluster = self.start("mkdir -p run/a; ln -sfn a run/latest; [ -e run/a/state ] && echo second >> run/a/state && exit\n"
                             "echo first > run/a/state; exec sleep 600", "max_runtime = 3")
        self.assertIn("ran past", self.alice.refusal("wait", cluster))
        self.assertEqual(self.alice.read("run/latest/state"), "first\n")
        self.alice.gangway("release", cluster)
        self.alice.gangway("wait", cluster)
        self.assertEqual(self.files(), {"run/a/state": "first\nsecond\n"})

    def test_a_submit_file_that_asks_for_transfer_gets_htcondors_rules(self) -> None:
        self.alice.write("data/in", "given\n")
        cluster = self.start("mkdir software; touch software/tool; cp in result", "transfer_input_files = data/in")
        self.assertIn("software/; name what should in transfer_output_files", self.alice.gangway("wait", cluster).stderr)
        self.assertEqual(self.files(), {"data/in": "given\n", "result": "given\n"})
        self.assertEqual(self.alice.job(cluster)["LeftBehind"], "software/")

    def test_outputs_and_streams_go_where_the_submit_file_says(self) -> None:
        cluster = self.start("echo $1 | tee result; echo oops >&2", "arguments = $(Process)\noutput = out\nerror = err\n"
                             'output_directory = case$(Process)\ntransfer_output_remaps = "err = logs/first.err"', 2)
        self.alice.gangway("wait", cluster)
        self.assertEqual(self.files(), {f"case{case}/{name}": text for case in range(2) for name, text in
                                        [("result", f"{case}\n"), ("out", f"{case}\n"), ("logs/first.err", "oops\n")]})
        self.assertEqual(self.alice.gangway("logs", f"{cluster}.1").stdout, "1\n")


class WithASharedHome(Results):
    SHARED_HOME = True

    def test_mpi_io_writes_one_file(self) -> None:
        shutil.copy(compiled(ROOT / "tests/e2e/programs/parallel_io.c"), self.alice.work / "writer")
        self.alice.gangway("run", "-N", 4, "./writer", "lines")
        self.assertEqual(self.alice.read("lines"), "".join(f"rank {rank}\n" for rank in range(4)))


class WithoutASharedHome(Results):
    SHARED_HOME = False

    def left_on(self, node: Host) -> list[Path]:
        agent = node.path(HOME) / "agents" / node.name
        return [*agent.glob("scratch/*"), *agent.glob("undelivered/*")]

    def small_disk(self) -> None:
        """Makes the working directory a full disk of 1 MiB, until its file `filler` is deleted."""
        self.manager.script(f"mount -t tmpfs -o size=1M,uid={self.alice.uid} none {self.alice.directory}")
        self.alice.write("filler", "x" * 900_000)

    def test_a_job_that_clears_its_directory_keeps_its_standard_output(self) -> None:
        self.alice.gangway("wait", self.start("echo before; find . -mindepth 1 -delete; echo after", "output = out"))
        self.assertEqual(self.files(), {"out": "before\nafter\n"})

    def test_ranks_that_return_one_name_keep_every_file(self) -> None:
        self.alice.write("job", "#!/bin/sh\necho $_CONDOR_PROCNO > sum\n")
        self.alice.gangway("wait", self.alice.submit(gang("job", slots=3, more='+ParallelShutdownPolicy = "WAIT_FOR_ALL"')))
        self.assertEqual(self.files(), {"sum": "0\n", "sum.rank1": "1\n", "sum.rank2": "2\n", "out": "", "err": ""})

    def test_each_job_of_a_sweep_goes_on_from_its_own_checkpoint(self) -> None:
        script = ('[ -e state ] && { [ ! -e lock ] || rm lock; echo $1 again >> state; [ $(wc -l < state) = 3 ] && ls > seen.$1; exit; }\n'
                  "echo $1 > state; touch lock; exit 1")
        # The higher jobs come first, so that the lower ones move their files aside.
        cluster = self.start(script, "arguments = $(Process)\nhold = true\non_exit_hold = ExitCode != 0", 3)
        for proc in 2, 1, 0, 1, 2, 0, 2, 0, 1:
            self.alice.gangway("release", f"{cluster}.{proc}")
            self.alice.gangway("wait", f"{cluster}.{proc}", status=None)
        states = {name: text for name, text in self.files().items() if name.startswith("state")}
        self.assertEqual(states, {name: f"{proc}\n{proc} again\n{proc} again\n" for proc, name in
                                  enumerate(["state", f"state.job{cluster}.1", f"state.job{cluster}.2"])})
        self.assertEqual([self.alice.read(f"seen.{proc}").split().count("lock") for proc in range(3)], [0, 0, 0])

    def test_a_retry_does_not_replace_a_file_that_is_another_jobs_result_too(self) -> None:
        cluster = self.start('[ -e value ] && echo 43 > value && exit; echo 42 > value; [ $1 = 1 ]',
                             "arguments = $(Process)\non_exit_hold = ExitCode != 0", 2)
        self.alice.gangway("wait", cluster, status=1)
        self.alice.gangway("release", f"{cluster}.0")
        self.alice.gangway("wait", cluster)
        self.assertEqual(self.files(), {"value": "43\n", f"value.before{cluster}.0": "42\n"})

    def test_a_link_that_a_job_repoints_is_not_written_through(self) -> None:
        for commands in "", "should_transfer_files = YES":
            self.alice.write("old", "old\n")
            self.alice.run("ln", "-sf", "old", "latest")
            self.alice.gangway("wait", self.start("echo new > new; ln -s new latest", commands))
            self.assertEqual(self.files(), {"old": "old\n", "new": "new\n", "latest": "new\n"})

    def test_run_says_what_did_not_travel(self) -> None:
        self.alice.write("data/in", "")
        self.alice.write("gone", "")
        said = self.alice.gangway("run", "--", "sh", "-c", "ln -s /etc etc; rm gone", "gone", "data", self.alice.directory / "out").stderr
        for words in "add --send data", '/out" meant a place on the node', "etc (a link to /etc)", "the deletion of gone":
            self.assertIn(words, said)

    def test_on_success_returns_nothing_of_a_gang_that_failed_on_one_node(self) -> None:
        self.alice.write("job", "#!/bin/sh\ntouch part.$_CONDOR_PROCNO; exit $_CONDOR_PROCNO\n")
        more = '+ParallelShutdownPolicy = "WAIT_FOR_ALL"\nwhen_to_transfer_output = ON_SUCCESS'
        self.alice.gangway("wait", self.alice.submit(gang("job", slots=2, more=more)), status=1)
        self.assertEqual(self.files(), {"out": "", "err": ""})

    def test_what_a_full_disk_refuses_outlasts_restarts_and_arrives_on_release(self) -> None:
        self.small_disk()
        cluster = self.start("seq 50000 > large; echo 42 > small; exit 3", 'requirements = Machine == "n1"')
        self.assertRegex(self.alice.refusal("wait", cluster), "large: No space left on device.*7 days")
        self.assertEqual((set(self.files()), self.alice.job(cluster)["UndeliveredOn"]), ({"filler", "small"}, "n1"))
        self.nodes[0].root.gangway("pool", "stop")
        self.alice.gangway("release", cluster)
        self.assertIn("n1, which is away", self.alice.refusal("wait", cluster))
        for host, verb in (self.manager, "stop"), (self.manager, "start"), (self.nodes[0], "start"):
            host.root.gangway("pool", verb)
        (self.alice.work / "filler").unlink()
        self.alice.gangway("release", cluster)
        self.alice.gangway("wait", cluster, status=1)
        job = self.alice.job(cluster)
        self.assertEqual((job["NumJobStarts"], job["ExitCode"], self.alice.read("large").split()[-1]), (1, 3, "50000"))
        self.assertEqual(self.left_on(self.nodes[0]), [])

    def test_a_node_is_not_drained_while_it_has_undelivered_outputs(self) -> None:
        def status() -> str:
            return next(node["Status"] for node in self.alice.json("status") if node["Machine"] == "n1")

        self.small_disk()
        admin = self.manager.root
        jobs = [self.start(f"seq 50000 > large{number}", 'requirements = Machine == "n1"') for number in range(3)]
        self.alice.refusal("wait", *jobs)
        self.addCleanup(admin.gangway, "resume", "n1")
        admin.gangway("drain", "n1")
        self.assertEqual(status(), "Draining")
        self.assertIn(f"n1 has undelivered outputs of {jobs[0]}.0, {jobs[1]}.0, {jobs[2]}.0", admin.gangway("drain").stdout)
        admin.gangway("pool", "stop")
        admin.gangway("pool", "start")
        wait_for(lambda: status() != "Absent", "the node to be back")
        waiting = admin.spawn("drain", "--wait")
        self.assertIn("undelivered outputs", waiting.stderr.readline())

        self.alice.gangway("rm", jobs[0])
        self.alice.gangway("edit", jobs[1], "UndeliveredOn=undefined")
        self.assertEqual([(drain["state"], drain["undelivered"]) for drain in admin.json("drain")], [("draining", [f"{jobs[2]}.0"])])
        (self.alice.work / "filler").unlink()
        self.alice.gangway("release", jobs[2])
        self.assertEqual(waiting.wait(PATIENCE), 0)
        self.assertEqual((status(), self.alice.read("large2").split()[-1]), ("Drained", "50000"))

    def test_run_leaves_a_job_whose_outputs_did_not_fit_to_be_released(self) -> None:
        self.small_disk()
        self.assertIn("No space left on device", self.alice.refusal("run", "--", "sh", "-c", "seq 50000 > large"))
        (self.alice.work / "filler").unlink()
        self.alice.gangway("release", "--all")
        self.alice.gangway("wait", "--all")
        self.assertEqual(self.alice.read("large").split()[-1], "50000")

    def test_a_removal_frees_what_was_not_delivered(self) -> None:
        self.small_disk()
        cluster = self.start("seq 50000 > large", 'requirements = Machine == "n1"')
        self.alice.wait_status(cluster, HELD)
        self.assertNotEqual(self.left_on(self.nodes[0]), [])
        self.alice.gangway("rm", cluster)
        wait_for(lambda: not self.left_on(self.nodes[0]), "the node to delete the outputs")

    def test_a_misspelt_output_is_delivered_once_it_is_corrected_and_a_missing_one_is_made_anew(self) -> None:
        for listed, starts in ("result", 1), ("second", 2):
            cluster = self.start('echo 42 > result; [ "${GANGWAY_ATTEMPT##*.}" = 1 ] || touch second',
                                 "transfer_output_files = second")
            self.assertIn("did not make second", self.alice.refusal("wait", cluster))
            self.alice.gangway("edit", cluster, f'TransferOutput="{listed}"')
            self.alice.gangway("release", cluster)
            self.alice.gangway("wait", cluster)
            self.assertEqual((listed in self.files(), self.alice.job(cluster)["NumJobStarts"]), (True, starts))

    def exit_unheard(self, node: Host, commands: str = "") -> int:
        """A job that has exited on `node`, which cannot reach the submit host."""
        gate = Path("/var/tmp") / self._testMethodName
        cluster = self.start(f"touch {gate}.up; until [ -e {gate} ]; do sleep 0.05; done; echo 42 > result",
                             f'requirements = Machine == "{node.name}"\n{commands}')
        wait_for(node.path(f"{gate}.up").exists, "the job to start")
        port = (self.manager.path(HOME) / "agents/manager/port").read_text().strip()
        node.script(f"ip rule add to {self.manager.address} dport {port} prohibit")
        self.mend = lambda: node.script(f"ip rule delete to {self.manager.address} dport {port} prohibit")
        node.path(gate).touch()
        wait_for(lambda: all(each["Cpus"] == 2 for each in self.alice.json("status")), "the job to free its core")
        return cluster

    def assert_delivered_without_a_rerun(self, cluster: int) -> None:
        self.alice.gangway("wait", cluster)
        self.assertEqual((self.files(), self.alice.job(cluster)["NumJobStarts"]), ({"result": "42\n"}, 1))

    def test_a_node_that_is_stopped_before_delivery_keeps_the_outputs(self) -> None:
        node = self.nodes[1]
        cluster = self.exit_unheard(node)
        node.root.gangway("pool", "stop")
        self.assertIn("stopped before it had delivered", self.alice.refusal("wait", cluster))
        self.mend()
        node.root.gangway("pool", "start")
        self.alice.gangway("release", cluster)
        self.assert_delivered_without_a_rerun(cluster)

    def test_a_node_whose_daemons_are_killed_before_delivery_delivers_on_its_return(self) -> None:
        node = self.nodes[2]
        cluster = self.exit_unheard(node)
        node.crash()
        self.mend()
        node.root.gangway("pool", "start")
        self.assert_delivered_without_a_rerun(cluster)

    def test_a_slow_delivery_counts_against_no_limit(self) -> None:
        cluster = self.exit_unheard(self.nodes[3], "max_runtime = 5")
        # One that starts later, with the same limit, shows that the limit has passed.
        self.alice.wait_status(self.alice.submit("executable = /bin/sleep\narguments = 600\nmax_runtime = 5\n"
                                                 'requirements = Machine == "n1"\nqueue'), HELD)
        self.mend()
        self.assert_delivered_without_a_rerun(cluster)


del Results

if __name__ == "__main__":
    unittest.main()
