"""What a node does for a job: its surroundings, its binding, and the end of all its processes."""

import os
import unittest
from pathlib import Path

from mpi_programs import gang
from pool import COMPLETED, HELD, REMOVED, PoolTest, is_alive, wait_for

# Leaves a child, a daemon with no trace of the job in its environment, and a process that ignores SIGTERM.
LITTER = """#!/bin/sh
sleep 600 & echo $! >> pids
(env -i setsid sleep 600 & echo $! >> pids)
(trap '' TERM; exec sleep 600) & echo $! >> pids
"""


class Surroundings(PoolTest):
    POOL = ["--nodes", "1", "--cpus", "4"]

    def test_environment_and_scratch(self):
        self.pool.write("job.sh", """
            #!/bin/sh
            echo $OMP_NUM_THREADS $OPENBLAS_NUM_THREADS ${SECRET:-unset} $OWN
            grep -h -e '^RequestCpus ' -e '^Memory ' $_CONDOR_JOB_AD $_CONDOR_MACHINE_AD
            mkdir -p $TMPDIR/deep/er && touch $TMPDIR/deep/er/file && chmod 0 $TMPDIR/deep/er $TMPDIR/deep
            ls $_CONDOR_SCRATCH_DIR
            echo $_CONDOR_SCRATCH_DIR > scratch
            """)
        self.pool.write("job.sub", "executable = job.sh\nrequest_cpus = 3\nrequest_memory = 200\nenvironment = OWN=1\noutput = out\nqueue")
        self.pool.gangway("submit", "job.sub", "--wait", env={"SECRET": "x"})
        self.assertEqual(self.pool.read("out"), "3 3 unset 1\nRequestCpus = 3\nMemory = 200\ndeep\n")
        self.assertFalse(Path(self.pool.read("scratch").strip()).exists())

    def test_a_gang_leaves_no_directory(self):
        script = self.pool.write("job.sh", "#!/bin/sh\necho $_CONDOR_SCRATCH_DIR\necho $OMPI_MCA_btl_vader_backing_directory\n")
        self.pool.gangway("wait", self.pool.submit(gang(script, "", 2, 2, '+ParallelShutdownPolicy = "WAIT_FOR_ALL"')))
        directories = set(self.pool.read("out").split())
        self.assertEqual(len(directories), 3)
        self.assertEqual([path for path in directories if Path(path).exists()], [])

    def test_usage_includes_children(self):
        self.pool.write("job.sh", """
            #!/bin/sh
            /usr/bin/python3 -c 'import time; kept = b"x" * (80 << 20)
            while time.process_time() < 0.3: pass'
            """)
        for text in ("executable = job.sh\nqueue", gang("job.sh", slots=1)):
            job = self.pool.wait_status(self.pool.submit(text), COMPLETED)
            self.assertGreaterEqual(job["MemoryUsage"], 80)
            self.assertGreaterEqual(job["RemoteUserCpu"] + job["RemoteSysCpu"], 0.29)

    def test_a_periodic_expression_sees_the_memory_of_all_a_running_jobs_processes(self):
        self.pool.write("job.sh", """
            #!/bin/sh
            for half in 1 2; do /usr/bin/python3 -c 'import time; kept = b"x" * (60 << 20); time.sleep(600)' & done
            wait
            """)
        self.pool.wait_status(self.pool.submit("executable = job.sh\nperiodic_hold = MemoryUsage > 110\nqueue"), HELD)

    def test_a_job_that_cannot_start_is_held_with_the_remedy(self):
        self.pool.write("job.sh", "#!/no/such/shell\n")
        for text in ("executable = job.sh\nqueue", gang("job.sh", "", 2, 2)):
            job = self.pool.wait_status(self.pool.submit(text), HELD)
            self.assertRegex(job["HoldReason"], "interpreter /no/such/shell.*#! line")

    def test_many_short_jobs_each_run_once(self):
        self.pool.write("job.sh", "#!/bin/sh\necho $1 >> ran\n")
        self.pool.gangway("wait", self.pool.submit("executable = job.sh\narguments = $(Process)\nqueue 300"))
        self.assertEqual(sorted(map(int, self.pool.read("ran").split())), list(range(300)))


class Endings(PoolTest):
    POOL = ["--nodes", "1", "--cpus", "4"]
    CONFIG = '[jobs]\nkill_grace = "1s"\n'

    def kinds(self, more=""):
        for text in (f"executable = job.sh\n{more}\nqueue", gang("job.sh", slots=1, more=more)):
            with self.subTest(text):
                for name in ("pids", "ready", "said"):
                    self.pool.write(name, "")
                yield self.pool.submit(text)

    def survivors(self):
        pids = [int(pid) for pid in self.pool.read("pids").split()]
        self.assertEqual(len(pids), 3)
        return [pid for pid in pids if is_alive(pid)]

    def remove_when_ready(self, cluster):
        wait_for(lambda: self.pool.read("ready"), "the job to be ready")
        self.pool.gangway("rm", cluster)
        wait_for(lambda: not self.pool.json("q"), "the job to leave the queue")
        self.assertEqual(self.pool.job(cluster)["JobStatus"], REMOVED)

    def test_nothing_outlives_a_job_that_exits(self):
        self.pool.write("job.sh", LITTER)
        for cluster in self.kinds():
            self.pool.gangway("wait", cluster)
            self.assertEqual(self.survivors(), [])

    def test_nothing_outlives_a_job_that_is_removed(self):
        self.pool.write("job.sh", LITTER + "trap '' TERM; echo > ready; exec sleep 600\n")
        for cluster in self.kinds():
            self.remove_when_ready(cluster)
            self.assertEqual(self.survivors(), [])

    def test_one_jobs_end_spares_anothers_daemon(self):
        self.pool.write("job.sh", LITTER + "echo > ready; exec sleep 600\n")
        self.pool.submit("executable = job.sh\nqueue")
        wait_for(lambda: self.pool.read("ready"), "the job to be ready")
        self.pool.gangway("run", "--", "sh", "-c", "setsid sleep 600 > /dev/null 2>&1 &")
        self.assertEqual(len(self.survivors()), 3)

    def test_kill_sig_reaches_a_child_that_then_outlives_its_shell(self):
        self.pool.write("job.sh", """
            #!/bin/sh
            sh -c 'trap "while kill -0 $1; do :; done; echo saved > said; exit" USR1; echo > ready; while :; do sleep 0.05; done' - $$
            exit 1
            """)
        for cluster in self.kinds("kill_sig = SIGUSR1"):
            self.remove_when_ready(cluster)
            self.assertEqual(self.pool.read("said"), "saved\n")


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "binding needs two cores")
class Binding(PoolTest):
    CPUS = "import os; print(*sorted(os.sched_getaffinity(0)))"

    def allowed(self, pool, *options):
        lines = pool.gangway("run", *options, "--", "/usr/bin/python3", "-c", self.CPUS).stdout.splitlines()
        return [set(line.split()) for line in lines]

    def test_slots_of_a_real_node_have_cores_of_their_own(self):
        pool = self.new_pool("--nodes", 1, config="[[nodes]]\ncount_threads = true\n")
        first, second = self.allowed(pool, "-n", 2)
        self.assertEqual((len(first), len(second), len(first | second)), (1, 1, 2))
        self.assertEqual([len(cpus) for cpus in self.allowed(pool, "-c", 1) + self.allowed(pool, "-c", 2)], [1, 2])

    def test_the_ranks_of_an_mpirun_in_slot_0_get_the_cores_of_all_slots(self):
        pool = self.new_pool("--nodes", 1, config="[[nodes]]\ncount_threads = true\n")
        script = pool.write("job.sh", f"#!/bin/sh\n[ $_CONDOR_PROCNO != 0 ] || mpirun.openmpi /usr/bin/python3 -c '{self.CPUS}'\n")
        pool.gangway("wait", pool.submit(gang(script, "", 2, 2)))
        self.assertEqual([len(line.split()) for line in pool.read("out").splitlines()], [2, 2])

    def test_nodes_that_share_cores_bind_nothing(self):
        pool = self.new_pool("--nodes", 2, "--cpus", os.cpu_count())
        self.assertEqual([len(cpus) for cpus in self.allowed(pool, "-N", 2)], [len(os.sched_getaffinity(0))] * 2)


if __name__ == "__main__":
    unittest.main()
