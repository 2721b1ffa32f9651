"""Slurm's commands and scripts, as an ordinary user of a joined pool."""

import re
import unittest
from pathlib import Path

from hosts import PROGRAMS
from mpi_libraries import LIBRARIES
from mpi_programs import FEATURES
from pool import ROOT, wait_for
from slurm_pool import SlurmPoolTest, await_end, output_of, submit


class Scripts(SlurmPoolTest):
    PREFIXES = [library.variable for library in LIBRARIES if library.variable]

    def running(self, script: str, *options: object) -> str:
        """The id of a job whose script has printed a line."""
        job = submit(self.alice, script, *options)
        wait_for(lambda: self.alice.read(f"slurm-{job}.out"), "the job's first line")
        return job

    def test_every_library_starts_by_srun_by_its_own_launcher_and_alone(self) -> None:
        for library in LIBRARIES:
            with self.subTest(library.name):
                program = re.sub(r"\W", "", library.name)
                library.compile(FEATURES, self.alice.work / program)
                settings = "".join(f"export {name}={value}\n" for name, value in library.environment().items())
                script = f"{settings}srun ./{program} collectives\n{library.command('mpiexec')} ./{program} collectives\n./{program} collectives\n"
                said = output_of(self.alice, script, "-N", 2, "-n", 3, "-e", "errors")
                # Intel's singleton says this wherever SLURM_NTASKS is set.
                said = re.sub(r"MPI startup\(\): PMI server not found.*\n", "", said)
                self.assertEqual(said.splitlines(), ["3 ranks on 2 nodes", "collectives: ok"] * 2 + ["1 ranks on 1 nodes", "collectives: ok"],
                                 self.alice.read("errors"))

    def test_mpirun_starts_a_rank_for_each_task_and_not_for_each_cpu(self) -> None:
        self.assertEqual(sorted(output_of(self.alice, "mpirun.openmpi hostname", "-N", 2, "-c", 2).split()), ["n1", "n2"])

    def test_mpirun_fills_whole_nodes_unless_the_tasks_are_counted(self) -> None:
        for options, expected in ([], "n1 n1 n2 n2"), (["--ntasks-per-node=1"], "n1 n2"):
            self.assertEqual(sorted(output_of(self.alice, "mpirun hostname", "-N", 2, "--exclusive", *options).split()), expected.split())

    def test_a_nodes_name_in_the_output_is_the_first_nodes(self) -> None:
        self.alice.run("sbatch", "--wait", "-N", 2, "-o", "on-%N", "--wrap", "srun -o task-%N true")
        self.assertEqual(self.said("sh", "-c", "ls on-* task-*"), ["on-n1", "task-n1", "task-n2"])

    def test_an_output_that_is_named_after_its_node_is_found(self) -> None:
        job = submit(self.alice, "echo hello; until [ -e seen ]; do sleep 0.05; done", "--hold", "--exclusive", "-o", "at-%N", "-w", "n2")
        early = self.alice.spawn("logs", "-f", job)
        self.alice.run("scontrol", "release", job)
        wait_for(lambda: self.alice.gangway("logs", job).stdout == "hello\n", "the job's output")
        self.assertIn(f"StdOut={self.alice.directory}/at-n2\n", self.alice.run("scontrol", "show", "job", job).stdout)
        self.assertRegex(self.alice.gangway("q").stdout, rf"running +\S+ +1 +{self.CPUS} ")
        self.alice.write("seen", "")
        self.assertEqual(early.communicate()[0], "hello\n")
        self.assertEqual(self.alice.gangway("logs", job).stdout, "hello\n")

    def test_only_a_job_that_is_submitted_this_way_has_the_variables(self) -> None:
        self.alice.write("plain.sh", "#!/bin/sh\nenv | grep SLURM\necho none\n")
        self.alice.write("marked.sh", "#!/bin/sh\n#SBATCH -n 2 -J marked\necho $SLURM_NTASKS $SLURM_JOB_NAME\ngangway batch -o inner plain.sh\n")
        job = self.alice.gangway("batch", "--terse", "--wait", "-n", 3, "marked.sh").stdout.split()[0]
        self.assertEqual(self.alice.read(f"slurm-{job}.out").splitlines()[0], "3 marked")
        self.assertEqual(wait_for(lambda: self.alice.read("inner"), "the inner job"), "none\n")

    def test_a_login_shell_finds_our_srun_and_module(self) -> None:
        if not Path("/etc/profile.d/modules.sh").exists():
            self.skipTest("environment-modules is not installed")
        self.alice.write("modules/solver/1", "#%Module\nsetenv SOLVER yes\n")
        script = "module use modules; module load solver\ntype -P srun\nsrun printenv SOLVER\n"
        expected = f"{PROGRAMS}/slurm/srun\nyes\n"
        self.assertEqual(output_of(self.alice, script, shell="/bin/bash -l"), expected)
        self.assertEqual(output_of(self.alice, script, "--export=NONE"), expected)
        self.alice.write("job.sh", "#!/bin/bash\n" + script)
        self.alice.run("bash", "-lc", f"{PROGRAMS}/slurm/sbatch --wait -o out job.sh")
        self.assertEqual(self.alice.read("out"), expected)

    def test_export_passes_on_what_it_names(self) -> None:
        self.alice.write("job.sh", "#!/bin/sh\necho $A/$B/$C\n")
        for export, expected in ("ALL,C=3", "1/2/3"), ("A,C='x,y'", "1//x,y"), ("NIL", "//"):
            self.alice.run("sbatch", "--wait", "-o", "out", f"--export={export}", "job.sh", env={"A": "1", "B": "2"})
            self.assertEqual(self.alice.read("out"), expected + "\n")

    def test_output_is_emptied_unless_it_is_to_be_appended_to(self) -> None:
        self.alice.write("sub/out", "before\n")
        self.alice.run("sbatch", "--wait", "-D", "sub", "-o", "out", "--open-mode=append", "--wrap", "pwd; echo error >&2")
        self.assertEqual(self.alice.read("sub/out"), "before\n/home/alice/sub\nerror\n")
        self.alice.run("sbatch", "--wait", "-o", "sub/out", input="#!/bin/sh\necho $SLURM_JOB_NAME\n")
        self.assertEqual(self.alice.read("sub/out"), "sbatch\n")

    def test_a_job_at_its_limit_is_warned_and_ends_as_timed_out(self) -> None:
        self.alice.write("job.sh", "#!/bin/bash\n#SBATCH --signal=B:USR1@2\ntrap 'echo warned' USR1\nsleep 600 & while ! wait; do :; done\n")
        job = self.alice.gangway("batch", "--terse", "--time", "3s", "job.sh").stdout.strip()
        after = submit(self.alice, "true", "-d", f"afternotok:{job}")
        await_end(self.alice, after)
        self.assertEqual(self.accounted(f"{job},{after}", "state"), ["TIMEOUT", "COMPLETED"])
        self.assertIn("warned\n", self.alice.read(f"slurm-{job}.out"))

    def test_a_job_that_cannot_start_has_failed(self) -> None:
        self.alice.write("input", "")
        job = submit(self.alice, "true", "-H", "-i", "input")
        self.alice.run("rm", "input")
        self.alice.run("scontrol", "release", job)
        await_end(self.alice, job)
        self.assertEqual(self.accounted(job), ["FAILED|1:0"])

    def test_the_tasks_of_an_array_are_named_by_index_and_by_a_number_of_their_own(self) -> None:
        job = submit(self.alice, "echo $SLURM_JOB_ID\nexit $((SLURM_ARRAY_TASK_ID == 5 ? 7 : 0))\n", "-H", "--array=3-9:2", "-o", "%j.out")
        self.alice.run("scancel", f"{job}_[7,9]")
        self.assertEqual(self.said("squeue", "-ho", "%i %r"), [f"{job}_[3,5] JobHeldUser"])
        after = submit(self.alice, "true", "-d", f"afterok:{job}_3")
        self.alice.run("scontrol", "release", job)
        await_end(self.alice, f"{job},{after}")
        self.assertEqual(self.accounted(job, "jobid,state,exitcode"),
                         [f"{job}_3|COMPLETED|0:0", f"{job}_5|FAILED|7:0", f"{job}_7|CANCELLED|0:0", f"{job}_9|CANCELLED|0:0"])
        raw = self.accounted(f"{job}_5", "jobidraw")[0]
        self.assertEqual(self.alice.read(f"{raw}.out"), f"{raw}\n")
        self.assertEqual(self.accounted(raw, "jobid"), [f"{job}_5"])
        self.assertEqual(self.accounted(after, "state"), ["COMPLETED"])
        self.assertEqual(self.said("sacct", "-j", f"{job}_5", "-o", "jobid,jobname%5,state"),
                         ["JobID        JobN+      State ", "------------ ----- ---------- ",
                          f"{job + '_5':12} job.+     FAILED ", f"{job + '_5.batch':12} batch     FAILED "])

    def test_a_singleton_waits_for_its_namesake(self) -> None:
        first = self.running("echo; exec sleep 600", "-J", "daily")
        second = submit(self.alice, "true", "-J", "daily", "-d", "singleton")
        self.assertEqual(self.said("squeue", "-h", "-j", second, "-o", "%t %r"), ["PD Dependency"])
        self.alice.run("scancel", "--name=daily", "--state=R")
        await_end(self.alice, second)
        self.assertEqual(self.accounted(f"{first},{second}", "state"), ["CANCELLED", "COMPLETED"])

    def test_a_signal_goes_to_the_steps_or_to_the_script(self) -> None:
        self.alice.write("task.sh", "#!/usr/bin/python3 -u\nimport signal\nsignal.signal(signal.SIGUSR1, lambda *_: print('task'))\n"
                                    "print('ready')\nwhile True:\n    signal.pause()\n")
        job = self.running("trap 'echo script' USR1\nsrun ./task.sh & while ! wait; do :; done\n")
        for options, expected in ([], "ready task"), (["--batch"], "ready task script"):
            self.alice.run("scancel", *options, "--signal=USR1", job)
            wait_for(lambda: self.alice.read(f"slurm-{job}.out").split() == expected.split(), expected)

    def test_a_requeued_job_knows_it(self) -> None:
        job = submit(self.alice, '[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; exec sleep 600; }\necho $SLURM_RESTART_COUNT\n')
        await_end(self.alice, job)
        self.assertEqual((self.alice.read(f"slurm-{job}.out"), self.accounted(job)), ("1\n", ["COMPLETED|0:0"]))

    def test_a_script_submits_as_its_owner_and_has_no_other_right(self) -> None:
        theirs = submit(self.login("bob"), "true", "-H")
        said = output_of(self.alice, f"squeue -ho %u -j $(sbatch -H --parsable --wrap true)\nscancel {theirs}\ngangway portal\n")
        self.assertRegex(said, "^alice\nscancel: error: .*\ngangway: a job cannot ask that from its node")
        self.assertEqual(self.accounted(theirs, "state"), ["PENDING"])
        self.login("bob").run("scancel", theirs)

    def test_another_user_sees_a_job_and_cannot_cancel_it(self) -> None:
        job, bob = submit(self.alice, "true", "-H"), self.login("bob")
        self.assertEqual(bob.run("squeue", "-ho", "%i %u").stdout, f"{job} alice\n")
        self.assertIn("scancel: error:", bob.run("scancel", job, status=1).stderr)
        bob.run("scancel", "--state=PD")
        self.assertEqual(self.said("squeue", "--me", "-ho", "%i"), [job])

    def test_srun_and_salloc_make_an_allocation_outside_one(self) -> None:
        self.assertEqual(sorted(self.said("srun", "-l", "-N2", "sh", "-c", "echo $SLURM_PROCID $SLURM_JOB_NAME")), ["0: 0 sh", "1: 1 sh"])
        self.assertEqual(self.alice.run("srun", "sort", input="b\na\n").stdout, "a\nb\n")
        self.assertEqual(self.said("salloc", "-N2", "sh", "-c", "scontrol show hostnames; srun hostname | sort"), ["n1", "n2"] * 2)

    def test_srun_enters_another_job(self) -> None:
        job = self.running("echo; exec sleep 600", "-N", 2)
        self.assertEqual(self.said("srun", "--jobid", job, "--overlap", "-w", "n2", "-n1", "hostname"), ["n2"])

    def test_wait_ends_the_tasks_that_outlast_the_first(self) -> None:
        said = output_of(self.alice, "srun --wait=1 sh -c 'exec sleep $((SLURM_PROCID * 600))'; echo $?\nsrun -W 600 true; echo $?", "-N", 2)
        self.assertRegex(said, "^.*its other ranks still ran 1s after the first had exited.*\n137\n0\n$")

    def test_propagate_chooses_among_the_callers_limits(self) -> None:
        show = "sh -c 'echo $(ulimit -t) $(ulimit -n)'"
        self.alice.write("limits.sh", f"#!/bin/sh\n{show}\nulimit -St 500; ulimit -Sn 300\nsrun {show}\nsrun --propagate=CPU,stack {show}")
        self.alice.run("sh", "-c", "ulimit -St 700; ulimit -Sn 400; sbatch --wait --propagate=NOFILE -o limits limits.sh")
        job, step, chosen = self.alice.read("limits").splitlines()
        self.assertEqual((job, step, chosen.split()[0]), ("unlimited 400", "500 300", "500"))
        self.assertGreater(int(chosen.split()[1]), 400)

    def test_multi_prog_gives_each_task_its_command(self) -> None:
        self.alice.write("tasks.conf", "# ocean first\r\n0,2 echo ocean %t %o\r\n*\techo 'air  %t'\r\n")
        said = output_of(self.alice, "srun --multi-prog tasks.conf more | sort", "-n", 3)
        self.assertEqual(said.splitlines(), ["air  1 more", "ocean 0 0 more", "ocean 2 1 more"])


class Site(SlurmPoolTest):
    CONFIG = """
        [queues.short]
        default = true
        max_time = "1h"
        [queues.long]
        nodes = "n2"
        [groups.physics]
        members = ["alice"]
        [[nodes]]
        names = "n1"
        attributes = { Features = "icelake,ib" }
        """

    def test_partitions_are_queues_and_accounts_are_groups(self) -> None:
        self.assertEqual(sorted(self.said("sinfo", "-ho", "%P %l %N")), ["long infinite n2", "short* 1:00:00 n[1-2]"])
        job = submit(self.alice, "echo $SLURMD_NODENAME $SLURM_JOB_PARTITION", "-p", "theirs,long", "-A", "physics")
        await_end(self.alice, job)
        self.assertEqual((self.alice.read(f"slurm-{job}.out"), self.accounted(job, "partition,account")), ("n2 long\n", ["long|physics"]))
        self.assertIn("short", self.alice.run("sbatch", "-p", "theirs", "job.sh", status=1).stderr)
        self.assertIn("long", self.alice.run("sbatch", "-t", "2:00:00", "job.sh", status=1).stderr)

    def test_a_constraint_names_features(self) -> None:
        self.assertEqual(self.said("srun", "-C", "ib&(rome|icelake)", "hostname"), ["n1"])
        self.assertEqual(self.said("srun", "-x", "n1", "hostname"), ["n2"])


class Gpus(SlurmPoolTest):
    NODES = 0

    def test_gpu_bind_chooses_what_each_task_sees(self) -> None:
        self.network.join("n1", "--topology", ROOT / "tests/topologies/two-packages-4gpus.xml")
        said = output_of(self.alice, """
            show() { srun -l "$@" printenv CUDA_VISIBLE_DEVICES | sort | cut -d' ' -f2 | xargs; }
            srun -n 1 printenv CUDA_VISIBLE_DEVICES | tr , ' '
            show; show --gpu-bind=none -n 2; show --gpu-bind=per_task:2 -n 2; show --gpu-bind=verbose,mask_gpu:0x9,2 -n 2
            srun --gpu-bind=map_gpu:4 true; echo $?
            """, "-n", 4, "--gpus-per-node", 4, "--gpu-bind=map_gpu:3,1*2").splitlines()
        a, b, c, d = said[0].split()
        self.assertEqual(said[1:5], [f"{d} {b} {b} {d}", f"{a},{b},{c},{d} {a},{b},{c},{d}", f"{a},{b} {c},{d}", f"{a},{d} {b}"])
        self.assertIn("--gpu-bind names GPU 4, and the step has 4 GPUs there", said[5])
        self.assertEqual(said[6:], ["126"])


if __name__ == "__main__":
    unittest.main()
