"""What Gangway sees of a running gang, for an ordinary user of a joined pool with untouched settings."""

import os
import unittest
from typing import Any
from urllib.parse import quote

from hosts import PROGRAMS, Host, HostsTest, Login, Network
from mpi_libraries import LIBRARIES, OPEN_MPI_4, Library, prefixes
from mpi_programs import needed
from pool import COMPLETED, HELD, ROOT, RUNNING, Ad, wait_for
from test_gpus import add_amd, without_gpus
from test_lammps import INPUT as LAMMPS_INPUT
from test_mpi import HPCC_INPUT

WATCHED = ROOT / "tests/e2e/programs/watched.c"
# Thirty times as quick to suspect a gang as the default.
HASTY = "notice_after = 1"
# A box of argon for GROMACS.
ARGON_TOPOLOGY = """
    [ defaults ]
    1 2 no 1 1
    [ atomtypes ]
    AR 18 39.948 0 A 0.34 0.99
    [ moleculetype ]
    AR 1
    [ atoms ]
    1 AR 1 AR AR 1 0
    [ system ]
    argon
    [ molecules ]
    AR 1000
    """


class Watching(HostsTest):
    alice: Login
    nodes: list[Host]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        network.visible = prefixes()
        cls.manager = network.manager()
        cls.alice = cls.manager.user("alice")
        cls.nodes = cls.join_nodes(network)
        cls.build(OPEN_MPI_4, "watched")

    @staticmethod
    def join_nodes(network: Network) -> list[Host]:
        for name in "n1", "n2":
            without_gpus(network.host(name))
        return [network.join(name, "--cpus", 8, "--memory", "4G") for name in ("n1", "n2")]

    @classmethod
    def build(cls, library: Library, name: str) -> None:
        library.compile(WATCHED, cls.alice.work / name)

    def tearDown(self) -> None:
        self.alice.empty()

    def start(self, program: str, arguments: str = "", slots: int = 2, per_node: int = 1, more: str = "") -> int:
        """The job's files are named after its number, and GATE in the arguments is the file that ends it."""
        arguments = arguments.replace("GATE", "gate$(Cluster)")
        return self.alice.submit(f"universe = parallel\nexecutable = {program}\narguments = {arguments}\nmachine_count = {slots}\n"
                                 f"slots_per_node = {per_node}\noutput = $(Cluster).out\nerror = $(Cluster).err\n"
                                 f"log = $(Cluster).log\n+ParallelShutdownPolicy = \"WAIT_FOR_ALL\"\n{more}\nqueue")

    def ready(self, job: int, ranks: int = 2) -> int:
        wait_for(lambda: self.alice.read(f"{job}.out").count("ready") == ranks or self.alice.job(job)["JobStatus"] > RUNNING,
                 "the ranks to be ready")
        self.assertEqual(self.alice.job(job)["JobStatus"], RUNNING, self.alice.read(f"{job}.err"))
        return job

    def finding(self, job: int, kind: str) -> str:
        ad = wait_for(lambda: kind in (ad := self.alice.job(job)).get("FindingKinds", []) and ad, f"the finding {kind}")
        return ad["Findings"][ad["FindingKinds"].index(kind)]

    def end_well(self, job: int) -> Ad:
        self.alice.write(f"gate{job}", "")
        ad = self.alice.wait_status(job, COMPLETED)
        self.assertEqual(ad.get("ExitCode"), 0, self.alice.read(f"{job}.err"))
        return ad

    def stacks(self, job: int, *more: object) -> dict[str, Any]:
        return self.alice.json("inspect", job, "--stacks", *more)

    def assert_no_alarm(self, job: int) -> None:
        """The inspection also gives the watch the time for several alarms."""
        seen = self.stacks(job)
        self.assertEqual((seen["findings"], seen["problems"]), ([], []))
        self.assertTrue(seen["stacks"])
        self.assertNotIn("noticed", self.alice.read(f"{job}.log"))


class Gangs(Watching):
    def test_a_hung_gang_is_noticed_and_explained(self) -> None:
        run = self.alice.spawn("run", "-N", 2, "-n", 4, "--", PROGRAMS / "examples/stuck/stuck", 2)
        job = wait_for(lambda: self.alice.json("q"))[0]["ClusterId"]
        self.alice.wait_status(job, RUNNING)
        seen = wait_for(lambda: (seen := self.stacks(job))["findings"] and seen, "the ranks to reach their places")
        self.assertEqual([(group["ranks"], group["frames"]) for group in seen["stacks"]],
                         [([0, 1, 3], ["MPI_Barrier", "main"]), ([2], ["MPI_Recv", "read_mesh", "main"])])
        self.assertEqual([(finding["kind"], finding["ranks"]) for finding in seen["findings"]], [("hung", [2])])
        self.assertEqual([(rank["rank"], rank["node"]) for rank in seen["ranks"]], [(0, "n1"), (1, "n1"), (2, "n2"), (3, "n2")])
        for rank in seen["ranks"]:
            self.assertEqual(os.readlink(f"/proc/{rank['pid']}/exe"), f"{PROGRAMS}/examples/stuck/stuck")
            self.assertTrue(rank["cpu"] > 0 and 1 < rank["memory"] < 200 and rank["shares"]["mpi"] == 1, rank)

        self.assertIn("alice", self.manager.user("bob").refusal("inspect", job))
        self.assertEqual(len(self.manager.root.json("inspect", job)["ranks"]), 4)

        words = self.finding(job, "hung")
        self.assertRegex(words, r"3 ranks wait in MPI_Barrier, called from main \(stuck.c:\d+\); "
                                r"rank 2 on n2 waits in MPI_Recv, called from read_mesh \(stuck.c:\d+\)")
        self.assertRegex(self.alice.gangway("q").stdout, r"alice +hung ")
        for verb in "q", "why":
            self.assertIn(words, self.alice.gangway(verb, job).stdout)
        self.assertIn(words, run.stderr.readline())
        self.assertEqual(self.alice.job(job)["JobStatus"], RUNNING)

    def test_each_library_shows_its_deadlock_and_is_stopped_on_request(self) -> None:
        for number, library in enumerate(LIBRARIES):
            with self.subTest(library.name):
                self.build(library, f"watched{number}")
                settings = " ".join(f"{name}={value}" for name, value in library.environment().items())
                job = self.start(f"watched{number}", "deadlock", 3, 2, f'stop_hung_after = 1\nenvironment = "{settings}"')
                ad = wait_for(lambda: "Stacks" in (ad := self.alice.job(job)) and ad, "the stacks")
                self.assertEqual(ad["JobStatus"], HELD)
                self.assertIn("the gang has hung", ad["HoldReason"])
                self.assertIn("rank 1 on n1 waits in MPI_Recv, called from read_mesh", ad["Findings"][0])
                self.assertEqual(ad["Stacks"], ["0,2: MPI_Barrier < main", "1: MPI_Recv < read_mesh < main"])
                self.assertEqual(self.alice.read(f"{job}.log").count("Gangway noticed: the gang has hung"), 1)

    def test_only_its_owner_and_admins_see_a_gangs_findings_and_stacks(self) -> None:
        job = self.start("watched", "deadlock", more="stop_hung_after = 1")
        wait_for(lambda: "Stacks" in self.alice.job(job), "the stacks")
        guess = "constraint=" + quote('regexp("read_mesh", Stacks[1]) || regexp("read_mesh", Findings[0])')

        def check(*requests: tuple[str, str, object]) -> None:
            for user, sees in (self.alice, True), (self.manager.root, True), (self.manager.user("bob"), False):
                for method, target, body in requests:
                    status, answer = user.api(method, target, body)
                    self.assertEqual(status, 200, answer)
                    self.assertEqual("read_mesh" in str(answer), sees, (user.name, target))
                    if guess in target:
                        self.assertEqual(bool(answer["jobs"]), sees, (user.name, target))
                self.assertEqual("read_mesh" in user.gangway("why", job).stdout, sees, user.name)

        always = [("GET", f"/v1/jobs/{job}.0", None), ("POST", "/v1/jobs/wait", {"ids": [str(job)]})]
        check(*always, *(("GET", f"/v1/{route}", None) for route in ["jobs", "summary", "jobs?attributes=Stacks", f"jobs?{guess}"]))
        self.alice.empty()
        check(*always, ("GET", f"/v1/history?ids={job}", None), ("GET", f"/v1/history?ids={job}&{guess}", None))
        self.assertNotIn("read_mesh", str(self.manager.user("bob").api("GET", "/v1/transitions?after=oldest")))

    def test_a_rank_that_is_blocked_outside_mpi_hangs_the_gang(self) -> None:
        job = self.start("watched", "blocked", more=HASTY)
        self.assertIn("rank 1 on n2 is in read_mesh, which has called read", self.finding(job, "hung"))

    def test_ranks_of_a_scripts_mpirun_and_of_a_step_are_seen(self) -> None:
        for launcher in "mpirun.openmpi", "gangway run --":
            with self.subTest(launcher):
                self.alice.write("job.sh", f"#!/bin/sh\n{launcher} ./watched deadlock\n")
                job = int(self.alice.gangway("batch", "--terse", "-N", 2, "--output", "$(Cluster).out", "job.sh").stdout)
                seen = self.stacks(self.ready(job))
                self.assertEqual([(group["ranks"], group["frames"][0]) for group in seen["stacks"]],
                                 [([0], "MPI_Barrier"), ([1], "MPI_Recv")])
                self.assertEqual([finding["kind"] for finding in seen["findings"]], ["hung"])
                self.alice.empty()

    def test_a_finding_goes_when_the_gang_moves_again(self) -> None:
        job = self.ready(self.start("watched", "exchange GATE", more=HASTY))
        pid = self.alice.json("inspect", job)["ranks"][1]["pid"]
        self.alice.run("kill", "-STOP", pid)
        self.assertIn("rank 1 on n2 is stopped by a signal", self.finding(job, "hung"))
        self.alice.run("kill", "-CONT", pid)
        wait_for(lambda: not self.alice.job(job)["Findings"], "the finding to go")
        self.end_well(job)

    def test_the_rank_that_the_others_wait_for_is_named_without_an_alarm(self) -> None:
        job = self.ready(self.start("watched", "compute GATE", 3, 2, HASTY), 3)
        seen = self.stacks(job)
        self.assertEqual(seen["waited_for"]["ranks"], [1])
        self.assertEqual([(rank["shares"]["mpi"], rank["shares"]["computing"]) for rank in seen["ranks"]], [(1, 0), (0, 1), (1, 0)])
        self.assertEqual(seen["stacks"][1]["frames"], ["crunch", "read_mesh", "main"])
        self.assertEqual(seen["findings"], [])
        self.assertNotIn("Findings", self.end_well(job))

    def test_what_only_looks_hung_raises_no_alarm(self) -> None:
        cases = [("exchange", 1), ("exchange", 2), ("sleep", 1), ("clock", 1), ("thread", 1)]
        jobs = [self.start("watched", f"{how} GATE", 2, per_node, f"{HASTY}\nrequest_cpus = {1 + (how == 'thread')}")
                for how, per_node in cases]
        for job in jobs:
            self.ready(job)
        for inspection in [self.alice.spawn("inspect", job, "--stacks", "--for", "5s") for job in jobs]:
            self.assertRegex(shown := inspection.communicate()[0], "main")
            self.assertNotIn("\n!", shown)
        for case, job in zip(cases, jobs):
            self.assertNotIn("Findings", self.end_well(job), case)

    def test_sampling_cuts_no_call_short(self) -> None:
        job = self.ready(self.start("watched", "fragile GATE", more=HASTY))
        self.assertIn("make_fragile_calls", self.stacks(job, "--for", "2s")["stacks"][0]["frames"])
        self.end_well(job)

    def test_a_rank_that_computes_and_writes_by_turns_loses_no_byte_to_samples(self) -> None:
        job = self.ready(self.start("watched", "bursts GATE", more=HASTY))
        self.assertIn("write_in_bursts", self.stacks(job)["stacks"][0]["frames"])
        self.end_well(job)

    def test_a_time_limit_and_a_crash_leave_the_stacks(self) -> None:
        said = self.alice.gangway("run", "-N", 2, "--time", "3s", "--", "./watched", "compute", status=1).stderr
        self.assertIn("rank 0: MPI_Barrier < main", said)
        self.assertIn("rank 1: crunch < read_mesh < main", said)
        job = self.start("watched", "crash", 4, 4)
        self.assertEqual(self.alice.wait_status(job, COMPLETED)["Stacks"], ["0,2-3: MPI_Barrier < main"])
        self.assertIn("0,2-3: MPI_Barrier < main", self.alice.gangway("why", job).stdout)

    def test_copies_that_have_not_joined(self) -> None:
        said = self.alice.gangway("run", "-N", 2, "--", "env", "-i", "OMPI_MCA_ess_singleton_isolated=1",
                                  PROGRAMS / "examples/hello/hello").stderr
        self.assertIn("2 copies of hello have not joined the gang, so each takes itself for rank 0 of 1", said)
        self.alice.write("alone.sh", "#!/bin/sh\ngangway-serial ./watched fragile $1\n")
        job = self.start("alone.sh", "GATE", more=HASTY)
        self.assertIn("2 copies of watched", self.finding(job, "lone_copies"))

    def test_more_busy_threads_than_cores(self) -> None:
        job = self.start("watched", "crowd GATE", more=HASTY)
        self.assertIn("3 threads on the 1 core that it holds of n2", self.finding(job, "oversubscribed"))

    def test_a_node_that_is_never_used(self) -> None:
        self.alice.write("first.sh", "#!/bin/sh\n[ $_CONDOR_PROCNO = 0 ] && while :; do :; done\nexec sleep 600\n")
        self.assertRegex(self.finding(self.start("first.sh", more=HASTY), "unused_nodes"), r"not used 1 of its 2 nodes in .*: n2;")

    def test_mpi_on_tcp_beside_a_fabric(self) -> None:
        for node in self.nodes:
            node.script("mkdir -p /sys/class/infiniband/mlx5_0/ports/1; echo '4: ACTIVE' >/sys/class/infiniband/mlx5_0/ports/1/state")
            self.addCleanup(node.script, "rm -r /sys/class/infiniband")
        job = self.start("watched", "send GATE", more=f"{HASTY}\nenvironment = OMPI_MCA_btl=tcp,self")
        self.assertIn("MPI has sent 4 MiB between nodes over TCP", self.finding(job, "tcp"))

    def test_a_single_job_is_inspected_too(self) -> None:
        job = self.alice.submit("executable = /bin/sleep\narguments = 600\nqueue")
        self.alice.wait_status(job, RUNNING)
        self.assertEqual([(rank["rank"], rank["program"]) for rank in self.alice.json("inspect", job)["ranks"]], [(0, "sleep")])

    def test_lammps_raises_no_alarm(self) -> None:
        self.alice.write("in.heat", LAMMPS_INPUT.replace("thermo 20", "").replace("run 60", "run 0\n    shell echo ready\n    run 100000000"))
        job = self.start(needed("lmp"), "-in in.heat -log none", more=HASTY)
        wait_for(lambda: "ready" in self.alice.read(f"{job}.out"), "LAMMPS to start")
        self.assert_no_alarm(job)

    def test_gromacs_raises_no_alarm(self) -> None:
        gromacs = needed("gmx_mpi")
        atoms = "".join(f"{at + 1:5}AR      AR{at + 1:5}{at % 10 * .4:8.3f}{at // 10 % 10 * .4:8.3f}{at // 100 * .4:8.3f}\n" for at in range(1000))
        self.alice.write("conf.gro", f"argon\n1000\n{atoms}4 4 4\n")
        self.alice.write("topol.top", ARGON_TOPOLOGY)
        self.alice.write("grompp.mdp", "nsteps = 100000000\ngen-vel = yes\ngen-temp = 90\nnstlog = 0\nnstenergy = 0\n")
        self.alice.run(needed("gmx"), "grompp")
        job = self.start(gromacs, "mdrun", more=HASTY)
        wait_for(lambda: "starting mdrun" in self.alice.read(f"{job}.err"), "GROMACS to start")
        self.assert_no_alarm(job)

    def test_hpcc_raises_no_alarm(self) -> None:
        (self.alice.work / "hpccinf.txt").write_text(HPCC_INPUT)
        ad = self.alice.wait_status(self.start(needed("hpcc"), "", 4, 2, HASTY), COMPLETED)
        self.assertIn("\nSuccess=1\n", self.alice.read("hpccoutf.txt"))
        self.assertNotIn("Findings", ad)


class OnARealNode(Watching):
    @staticmethod
    def join_nodes(network: Network) -> list[Host]:
        host = network.host("n1")
        without_gpus(host)
        add_amd(host, [170, 171])
        return [network.join("n1")]

    def test_a_gpu_that_is_never_opened(self) -> None:
        """No driver answers the made-up device files, so a plain file takes the place of one."""
        self.nodes[0].script("rm /dev/dri/renderD170; touch /dev/dri/renderD170")
        self.alice.write("gpu.sh", "#!/bin/sh\nexec sleep 600 5</dev/dri/renderD170\n")
        job = self.start("gpu.sh", "", 1, more=f"{HASTY}\nrequest_gpus = 2")
        self.assertIn("has not opened 1 of its 2 GPUs", self.finding(job, "unused_gpus"))

    @unittest.skipUnless(len(os.sched_getaffinity(0)) > 1, "needs two CPUs")
    def test_a_gang_that_is_killed_for_memory_names_the_rank(self) -> None:
        if "no cgroups, so" in (status := self.alice.gangway("status").stdout):
            self.skipTest(status)
        job = self.start("watched", "greedy", 2, 2, "request_memory = 60M")
        self.assertIn("with rank 1 as the largest", self.alice.wait_status(job, HELD)["HoldReason"])


if __name__ == "__main__":
    unittest.main()
