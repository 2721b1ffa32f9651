"""What a job's processes get, natively and under a script's launcher: limits, variables, signals and output."""

import contextlib
import fcntl
import resource
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import htcondor
from hosts import HostsTest, Login
from mpi_programs import compiled, gang, needed, prefix_in
from pool import COMPLETED, REMOVED, ROOT, SYSTEM_PYTHON, PoolTest, wait_for

LAUNCHED = ROOT / "tests/e2e/programs/launched.c"
ALL = '+ParallelShutdownPolicy = "WAIT_FOR_ALL"'
ON_SLOT_0 = '[ "$_CONDOR_PROCNO" = 0 ] || exit 0\n'


def variables_in(text: str) -> dict[str, str]:
    """From the output of `env -0`."""
    return dict(entry.split("=", 1) for entry in text.split("\0") if entry)


class TwoNodes(HostsTest):
    """Alice's jobs on n1 and n2, which see her directory."""

    visible: list[Path] = []

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(shared_home=True)
        cls.network.visible = cls.visible
        cls.manager = cls.network.manager()
        cls.nodes = {name: cls.network.join(name, "--cpus", 4, "--memory", "4G") for name in ("n1", "n2")}

    def setUp(self) -> None:
        directory = self.manager.user("alice").run("mktemp", "-d", "-p", "/home/alice").stdout.strip()
        self.alice: Login = self.manager.user("alice", Path(directory))
        self.addCleanup(self.alice.empty)

    def shell(self, command: str, *options: object, before: str = ":") -> str:
        """The output of `gangway run`, which a shell calls after `before`."""
        return self.alice.run("bash", "-c", f'{before}; exec gangway run "$@"', "bash", *options, "--", "bash", "-c", command).stdout

    def submitted(self, command: str, lines: str = "") -> str:
        self.alice.write("job.sh", f"#!/bin/bash\n{command}\n")
        self.alice.gangway("wait", self.alice.submit(f"executable = job.sh\noutput = out\n{lines}\nqueue"))
        return self.alice.read("out")

    def environments(self, launcher: str, *options: object) -> list[dict[str, str]]:
        """Of each rank, in order, that slot 0's script starts with `launcher`; or of each slot, without one."""
        self.alice.run("sh", "-c", "rm -f env.*")
        self.shell(f"{ON_SLOT_0 if launcher else ''}{launcher} sh -c 'env -0 > env.$RANK'", *options)
        return [variables_in(path.read_text()) for path in sorted(self.alice.work.glob("env.*"))]

    def install(self, compiler: str = "mpicc.openmpi") -> None:
        shutil.copy(compiled(LAUNCHED, compiler), self.alice.work)


class Process(TwoNodes):
    def test_a_submit_file_has_htcondors_limits_or_its_own(self) -> None:
        show = "echo $(ulimit -s) $(ulimit -c) $(ulimit -Sl) $OMP_STACKSIZE"
        stack, core, locked, threads = self.submitted(show).split()
        self.assertEqual((stack, core, threads), ("unlimited", "0", "8M"))
        lifts = subprocess.run(["prlimit", "--memlock=unlimited", "true"], capture_output=True).returncode == 0
        self.assertEqual(locked, "unlimited" if lifts else str(resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] >> 10))
        self.assertEqual(self.submitted(show, "stack_size = 64M\ncoresize = 2048000").split(), ["65536", "2000", locked])

    def test_run_passes_on_its_callers_limits_also_through_a_launcher(self) -> None:
        show = "echo $(ulimit -s) $(ulimit -c) $(ulimit -n) $(ulimit -t) $(ulimit -f)"
        before = "ulimit -S -s 131072 -c 4 -n 900 -t 5000 -f 900000"
        line = "131072 4 900 5000 900000\n"
        self.assertEqual(self.shell(show, before=before), line)
        self.assertEqual(self.shell(show, "-N", 2, before=before), line * 2)
        self.assertEqual(self.shell(f"{ON_SLOT_0}mpirun.openmpi bash -c '{show}'", "-N", 2, before=before), line * 2)

    def test_a_rank_knows_its_place_and_its_gang(self) -> None:
        ranks = self.environments("", "-N", 2, "-n", 4)
        first, second = ranks[0]["GANGWAY_NODE"], ranks[2]["GANGWAY_NODE"]
        for number, rank in enumerate(ranks):
            expected = {"OMPI_COMM_WORLD_RANK": number, "OMPI_COMM_WORLD_SIZE": 4, "WORLD_SIZE": 4, "LOCAL_RANK": number % 2,
                        "MPI_LOCALNRANKS": 2, "GANGWAY_GANG_NODES": f"{first},{second}", "GANGWAY_GANG_FIRST_NODE": first,
                        "NODE_RANK": number // 2, "MASTER_ADDR": self.nodes[first].address, "USER": "alice", "LOGNAME": "alice",
                        "MASTER_PORT": ranks[0]["GANGWAY_GANG_PORT"]}
            self.assertEqual({name: rank.get(name) for name in expected}, {name: str(value) for name, value in expected.items()})

    def test_ranks_meet_at_the_gangs_port(self) -> None:
        self.alice.write("meet.py", """
            import os, socket, time
            port = int(os.environ["GANGWAY_GANG_PORT"])
            if os.environ["RANK"] == "0":
                with socket.socket() as server:
                    server.bind(("", port))
                    server.listen()
                    print(server.accept()[0].recv(9).decode())
            else:
                while (client := socket.socket()).connect_ex((os.environ["GANGWAY_GANG_ADDRESS"], port)):
                    time.sleep(0.02)
                client.send(b"met")
            """)
        self.assertEqual(self.shell(f"{SYSTEM_PYTHON} meet.py", "-N", 2), "met\n")

    def test_a_single_job_is_no_rank_and_has_no_terminal(self) -> None:
        show = "echo ${WORLD_SIZE-none} ${OMPI_COMM_WORLD_SIZE-none}; [ -t 1 ] || echo pipe"
        self.assertEqual(self.shell(show), "none none\npipe\n")
        self.assertEqual(self.shell(show, "--label"), "0: none none\n0: pipe\n")

    def test_ranks_of_a_launcher_have_their_own_nodes_surroundings(self) -> None:
        for launcher in "mpirun.openmpi", "mpiexec.mpich":
            with self.subTest(launcher):
                ranks = self.environments(f"export MINE=1; {needed(launcher)}", "-N", 2, "-c", 2)
                self.assertEqual([(rank["OMPI_COMM_WORLD_RANK"], rank["MPI_LOCALRANKID"], rank["WORLD_SIZE"], rank["_CONDOR_PROCNO"])
                                  for rank in ranks], [(str(n), str(n % 2), "4", str(n // 2)) for n in range(4)])
                self.assertEqual({rank["GANGWAY_NODE"] for rank in ranks}, {"n1", "n2"})
                for rank in ranks:
                    self.assertIn(f"/{rank['GANGWAY_NODE']}/", rank["TMPDIR"])
                    self.assertNotIn("LD_PRELOAD", rank)
                if "mpich" in launcher:
                    self.assertEqual([rank["MINE"] for rank in ranks], ["1"] * 4)

    def test_threads_under_a_launcher_fill_the_gang_unless_the_script_chooses(self) -> None:
        def counts(launcher: str, *options: object) -> list[tuple[str, str]]:
            ranks = self.environments(launcher, "-N", 2, *options)
            self.assertFalse(any("OMP_THREAD_LIMIT" in rank for rank in ranks))
            return [(rank["OMP_NUM_THREADS"], rank["MKL_NUM_THREADS"]) for rank in ranks]

        for launcher, spread in ("mpirun.openmpi", "--map-by node"), ("mpiexec.mpich", "-ppn 1"):
            with self.subTest(needed(launcher)):
                self.assertEqual(counts(launcher, "-c", 2), [("1", "1")] * 4)
                self.assertEqual(counts(f"{launcher} -n 2 {spread}", "-c", 2), [("2", "2")] * 2)
                self.assertEqual(counts(f"export OMP_NUM_THREADS=3; {launcher} -n 2 {spread}", "-n", 8), [("3", "3")] * 2)

    def check_grace(self, script: str, lines: str = "", number: int = signal.SIGTERM) -> None:
        """Open MPI kills the other ranks within 2 s of a signal or of rank 0's failure."""
        self.alice.run("rm", "-f", "out")
        self.alice.write("job.sh", script)
        lines += "\njob_max_vacate_time = 600"
        job = self.alice.submit(gang("job.sh", "launched grace 3", 2, 1, lines))
        wait_for(lambda: self.alice.read("out").count("waits") == 2, "the ranks to start")
        self.alice.gangway("rm", job)
        wait_for(lambda: not self.alice.json("q"), "the job to end before its grace does")
        self.assertEqual(self.alice.job(job)["JobStatus"], REMOVED)
        self.assertIn(f"rank 1 saved after 1 of signal {number:d}\n", self.alice.read("out"), self.alice.read("err"))

    def test_ranks_of_open_mpis_launcher_get_the_signal_once_and_all_the_grace(self) -> None:
        self.install()
        self.check_grace(f'#!/bin/sh\n{ON_SLOT_0}mpirun.openmpi "$@"\n')
        self.check_grace(f'#!/bin/sh\n{ON_SLOT_0}exec mpirun.openmpi "$@"\n', "kill_sig = SIGUSR2", signal.SIGUSR2)

    def test_ranks_of_mpichs_launcher_get_the_signal_once_and_all_the_grace(self) -> None:
        self.install("mpicc.mpich")
        self.check_grace(f'#!/bin/sh\n{ON_SLOT_0}mpiexec.mpich ./"$@"\n')

    def test_ranks_of_openmpiscript_get_the_signal_once_and_all_the_grace(self) -> None:
        self.install()
        self.check_grace((htcondor.tool("classad_eval").parents[1] / "etc/examples/condor/openmpiscript").read_text())

    def test_ranks_in_a_single_job_get_the_signal_once_and_all_the_grace(self) -> None:
        self.alice.write("rank.sh", "#!/bin/sh\ntrap 'echo signal' TERM\necho up\nsleep 600\nsleep 3 && echo saved\n")
        self.alice.write("job.sh", "#!/bin/sh\nmpirun.openmpi -n 1 ./rank.sh\n")
        self.alice.submit("executable = job.sh\noutput = out\nqueue")
        wait_for(lambda: "sleep 600 " in [line for node in self.nodes.values() for line in node.processes().values()], "the rank")
        self.alice.empty()
        self.assertEqual(self.alice.read("out"), "up\nsignal\nsaved\n")

    def test_a_ranks_last_words_are_seen(self) -> None:
        self.install()
        self.assertEqual(self.alice.gangway("run", "-N", 2, "./launched", "words", status=3).stdout, "reached step 7\n")
        for name, more in ("out", ""), ("own.0", "output = own.$(Node)"), ("moved", "output = moved\nshould_transfer_files = YES"):
            with self.subTest(name):
                self.alice.wait_status(self.alice.submit(gang("launched", "words", 2, 1, more)), COMPLETED)
                self.assertEqual(self.alice.read(name), "reached step 7\n")

    def test_every_byte_passes_a_ranks_terminal_unchanged(self) -> None:
        data = bytes(range(256)) * 4096
        (self.alice.work / "data").write_bytes(data)
        self.alice.gangway("wait", self.alice.submit(gang("/bin/cat", "data", 2, 1, f"output = own.$(Node)\n{ALL}")))
        self.assertTrue((self.alice.work / "own.1").read_bytes() == data)

    def test_one_node_writes_a_shared_file_and_takes_no_lock(self) -> None:
        """Each node has a file of its own under the one name, so that it shows which of them wrote."""
        for node in self.nodes.values():
            node.user("alice", Path("/tmp")).write("shared", "")
        self.alice.write("job.sh", "#!/bin/sh\nseq -f \"$RANK %g\" 200000\n")
        with contextlib.ExitStack() as locks:
            for node in self.nodes.values():
                fcntl.flock(locks.enter_context(open(node.path("/tmp/shared"))), fcntl.LOCK_EX)
            job = self.alice.submit(gang("job.sh", "", 4, 2, f"output = /tmp/shared\nshould_transfer_files = NO\n{ALL}"))
            self.alice.gangway("wait", job)
        first = self.alice.job(job)["AllRemoteHosts"].split(",")[0]
        lines = {name: node.path("/tmp/shared").read_text().splitlines() for name, node in self.nodes.items()}
        for rank in range(4):
            own = [line for line in lines[first] if line.startswith(f"{rank} ")]
            self.assertTrue(own == [f"{rank} {n}" for n in range(1, 200001)], f"lines of rank {rank} were torn or lost")
        self.assertEqual(sum(map(len, lines.values())), 800000)

    def test_the_writer_waits_for_what_other_nodes_print_in_their_grace(self) -> None:
        self.alice.write("job.sh", """
            #!/bin/sh
            [ $RANK = 0 ] || trap 'sleep 1; printf saved; exit' TERM
            echo up
            sleep 600
            """)
        job = self.alice.submit(gang("job.sh", "", 2))
        wait_for(lambda: self.alice.read("out") == "up\nup\n", "the ranks to start")
        self.alice.empty()
        self.assertEqual(self.alice.read("out"), "up\nup\nsaved", job)

    @unittest.skipUnless(Path("/usr/lib/python3/dist-packages/h5py/_debian_h5py_mpi").exists(), "python3-h5py-mpi is not installed")
    def test_debians_parallel_h5py(self) -> None:
        self.alice.write("write.py", """
            import h5py
            from mpi4py import MPI
            world = MPI.COMM_WORLD
            with h5py.File("ranks.h5", "w", driver="mpio", comm=world) as file:
                file.create_dataset("ranks", (world.size,), "i")[world.rank] = world.rank + 1
            """)
        self.alice.gangway("run", "-N", 2, "--", SYSTEM_PYTHON, "write.py")
        read = self.alice.run(SYSTEM_PYTHON, "-c", "import h5py; print(h5py.File('ranks.h5')['ranks'][:])")
        self.assertEqual(read.stdout, "[1 2]\n")


class PyTorch(TwoNodes):
    @classmethod
    def setUpClass(cls) -> None:
        cls.visible = [prefix_in("GANGWAY_PYTORCH", "a Python with PyTorch")]
        super().setUpClass()
        for node in cls.nodes.values():
            # As on Debian, a host's own name leads to loopback.
            node.script(f"echo 127.0.1.1 {node.name} | cat - /etc/hosts > /tmp/hosts; mount --bind /tmp/hosts /etc/hosts")

    def setUp(self) -> None:
        super().setUp()
        self.alice.env["PATH"] = f"{self.visible[0]}/bin:{self.alice.env['PATH']}"
        for path in (ROOT / "examples/pytorch").iterdir():
            self.alice.write(path.name, path.read_text())

    def test_the_example_with_env(self) -> None:
        self.alice.gangway("submit", "--wait", "pytorch.sub", timeout=300)
        self.assertIn("4 ranks found y = 3.00 x + 2.00\n", self.alice.read("pytorch.out"))

    def test_torchrun(self) -> None:
        result = self.alice.gangway("run", "-N", 2, "-c", 2, "--mem", "2G", "--", "torchrun", "--nproc-per-node", 2, "train.py",
                                    timeout=300)
        self.assertIn("4 ranks found y = 3.00 x + 2.00\n", result.stdout)


class LocalPool(PoolTest):
    POOL = ["--nodes", "1", "--cpus", "6"]

    def test_a_job_knows_its_user(self) -> None:
        self.pool.gangway("wait", self.pool.submit("executable = /usr/bin/printenv\narguments = USER LOGNAME\noutput = out\nqueue"))
        self.assertEqual(self.pool.read("out"), self.pool.run("id", "-un").stdout * 2)

    def test_shared_output_loses_and_repeats_nothing_when_agents_are_killed(self) -> None:
        pool = self.new_pool("--nodes", 2, "--cpus", 1)
        pool.write("job.sh", """
            #!/bin/bash
            for ((n = 0; ; ++n)); do echo $RANK $n; [ -e enough ] && break; ((n % 500)) || sleep 0.02; done
            echo $n > count.$RANK
            """)
        job = pool.submit(gang("job.sh", "", 2, 1, ALL))
        for node in "node01", "node02":
            seen = pool.read("out").count("\n1 ")
            wait_for(lambda: pool.read("out").count("\n1 ") > seen + 1000, "more lines of rank 1")
            pool.kill(node)
            pool.start()
        pool.write("enough", "")
        pool.gangway("wait", job)
        for rank in "01":
            own = [line for line in pool.read("out").splitlines() if line.startswith(f"{rank} ")]
            self.assertTrue(own == [f"{rank} {n}" for n in range(int(pool.read(f"count.{rank}")) + 1)], f"rank {rank}")

    def test_an_mpirun_that_run_starts_shares_out_the_cores(self) -> None:
        result = self.pool.gangway("run", "-c", 4, "--", "mpirun.openmpi", "-n", 2, "printenv", "OMP_NUM_THREADS")
        self.assertEqual(result.stdout, "2\n2\n")

    def test_a_job_from_a_job_inherits_only_what_the_user_set(self) -> None:
        self.pool.write("inner.sub", "executable = /usr/bin/env\narguments = -0\noutput = inner\nrequest_cpus = 3\nqueue")
        self.pool.gangway("submit", "--wait", "inner.sub", "getenv=true")
        direct = variables_in(self.pool.read("inner"))
        for launcher, which in ("", "true"), ("", "*_NUM_THREADS,RANK,OMPI_*"), ("mpirun.openmpi -n 1", "true"):
            with self.subTest(launcher=launcher, which=which):
                self.pool.gangway("run", "-n", 2, "--", "sh", "-c", f"{ON_SLOT_0}export MKL_NUM_THREADS=7\n"
                                  f"{launcher} gangway submit --wait inner.sub 'getenv={which}'")
                inner = variables_in(self.pool.read("inner"))
                self.assertEqual((inner["OMP_NUM_THREADS"], inner["MKL_NUM_THREADS"]), ("3", "7"))
                marks = ("GANGWAY_", "_CONDOR_", "OMPI_MCA", "OMPI_COMM", "PMI", "HYDRA", "MASTER_", "PET_", "RANK", "MPI_LOCAL")
                self.assertEqual([name for name in inner if name.startswith(marks) and name not in direct], [])
                self.assertEqual(inner["PATH"].split(":").count(inner["_CONDOR_BIN"]), 1)


if __name__ == "__main__":
    unittest.main()
