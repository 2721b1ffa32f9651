"""Batch scripts and their steps (docs/batch.md), as an ordinary user in a joined pool."""

import json
import os
import re
import shutil
import signal
import unittest
from pathlib import Path
from unittest.mock import ANY

from batch_pool import BatchTest
from hosts import DRIVE, HostsTest
from mpi_libraries import DEBIANS_MPICH, LIBRARIES, OPEN_MPI_4, prefixes
from mpi_programs import RING, example
from pool import COMPLETED, REMOVED, ROOT, PoolTest, is_alive, wait_for
from test_streams import restart_agent

# Prints its tag and place, and returns once so many ranks of all steps have come this far.
MEET = """#!/bin/sh
    echo $1 $GANGWAY_NODE >> arrived
    until [ $(wc -l < arrived) -ge $2 ]; do sleep 0.05; done
    """


class WithoutAPool(PoolTest):
    def setUp(self):
        self.pool = self.new_pool(start=False)
        self.pool.write("job.sh", "#!/bin/sh\n")

    def test_a_dry_run_gives_an_ad_for_each_index(self):
        ads = json.loads(self.pool.gangway("batch", "--dry-run", "--json", "-N", 2, "--per-node", 3, "-c", 2, "-t", "10m",
                                           "--array", "7,1-5:2%2", "job.sh").stdout)
        self.assertEqual([(ad["ArrayIndex"], ad["MinHosts"], ad["RequestCpus"], ad["MaxRuntime"], ad["Out"]) for ad in ads],
                         [(index, 6, 2, 600, f"gangway-1_{index}.out") for index in (1, 3, 5, 7)])

    def test_a_wrong_array_is_refused(self):
        for array in "5-1", "a", "1-3:0", "0-3%0", "0-999999999", ",":
            self.assertIn("--array: ", self.pool.refusal("batch", "--dry-run", "--array", array, "job.sh"))

    def test_a_name_that_every_job_would_share_is_refused(self):
        for option, name, pattern in ("--output", "run-%j.out", "%j"), ("--error", "5%-%3a", "%3a"):
            self.assertIn(f"{option}: {pattern} is Slurm's", self.pool.refusal("batch", "--dry-run", option, name, "job.sh"))
        self.assertEqual(json.loads(self.pool.gangway("batch", "--dry-run", "--json", "--output", "50%agreed.out", "job.sh").stdout)[0]["Out"], "50%agreed.out")

    def test_a_script_as_people_save_it_runs_or_is_explained(self):
        for text, cause in ((b"#!/bin/sh\r\necho\r\n", "dos2unix"), (b"echo\n", "#!/bin/bash"), (b"", "is empty"),
                            ("#!/bin/sh\n".encode("utf-16"), "UTF-16"), (b"executable = x\nqueue\n", "gangway submit"),
                            (b"\x7fELF", "gangway run"), (b"#!/bin/sh\n" + b"#" * (5 << 20), "job.sh")):
            (self.pool.work / "job.sh").write_bytes(text)
            self.assertIn(cause, self.pool.refusal("batch", "--dry-run", "job.sh"))
        (self.pool.work / "job.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\n# caf\xe9\n")
        self.pool.gangway("batch", "--dry-run", "job.sh")

    def test_submit_names_the_command_for_a_script(self):
        self.assertIn('"gangway batch job.sh"', self.pool.refusal("submit", "job.sh"))


class Scripts(BatchTest):
    visible = staticmethod(prefixes)

    def test_a_copy_runs_once_in_the_callers_directory_and_environment(self):
        blocker = self.queue("sleep 1000", "-n", 4)
        self.alice.write("once.sh", '#!/bin/sh\n# secret\necho "$1 $WORD $PWD $(id -un)"; echo loud >&2; exit 3\n')
        job = int(self.alice.gangway("batch", "--terse", "-n", 4, "once.sh", "-a b", env={"WORD": "kept"}).stdout)
        (self.alice.work / "once.sh").unlink()
        self.assertNotIn("secret", self.alice.gangway("q", "--json").stdout)
        self.alice.gangway("rm", blocker)
        self.assertEqual(self.alice.wait_status(job, COMPLETED)["ExitCode"], 3)
        self.assertEqual(self.alice.read(f"gangway-{job}.out"), f"-a b kept {self.alice.directory} alice\nloud\n")
        self.assertEqual(self.alice.gangway("logs", job).stdout, self.alice.read(f"gangway-{job}.out"))

    def test_each_job_of_an_array_is_an_allocation(self):
        self.alice.write("each.sh", "#!/bin/sh\nmkdir alone && gangway run printenv GANGWAY_ARRAY_INDEX && rmdir alone\n")
        job = int(self.alice.gangway("batch", "--terse", "--wait", "-N", 2, "--array", "2-8:3%1", "each.sh").stdout)
        for index in 2, 5, 8:
            self.assertEqual(self.alice.read(f"gangway-{job}_{index}.out"), f"{index}\n{index}\n")

    def test_a_large_array_queues_and_leaves_whole(self):
        job = self.queue("sleep 1000", "-n", 4, "--array", "1-20000")
        self.assertEqual(self.alice.job(f"{job}.19999")["ArrayIndex"], 20000)
        self.alice.gangway("rm", job)
        self.alice.wait_status(f"{job}.19999", REMOVED)

    def test_steps_in_turn_have_their_own_streams_and_status(self):
        self.assertEqual(self.batch("""
            cd / && export WORD=set
            gangway run --label sh -c 'echo $GANGWAY_STEP $GANGWAY_NODE $WORD $PWD' | sort
            gangway run -n 2 sh -c 'exit $((RANK * 7))'; echo status $?
            gangway run -n 1 sh -c 'exit 5'; echo status $?
            gangway run -n 1 --time 1s sleep 100; echo status $?
            gangway run -n 5 true; echo status $?
            gangway run gangway run true 2>&1 | grep -c 'would wait for ever'
            gangway run -n 6 --overlap echo | wc -l
            gangway run -n 1 no-such-program; echo status $?
            """), [
            "0: 1 n1 set /", "1: 1 n1 set /", "2: 1 n2 set /", "3: 1 n2 set /",
            "gangway: step 2 failed: rank 1 on n1 exited with status 7", "status 7", "status 5",
            "gangway: step 4 failed: it ran past its limit of 1s; give it a longer --time", "status 143",
            ANY, "status 1", "4", "6", ANY, "status 127"])
        self.assertIn("the step can never start: it asks for 5 ranks", self.alice.read("out"))
        steps = self.alice.json("history", "--steps", self.job)
        self.assertEqual([(step["step"], step["name"], step["ranks"], step["exit_code"]) for step in steps[:4]],
                         [(1, "sh", 4, 0), (2, "sh", 2, 7), (3, "sh", 1, 5), (4, "sleep", 1, 143)])
        self.assertGreaterEqual(steps[3]["run_seconds"], 1)
        self.assertRegex(self.alice.gangway("history", "--steps", self.job).stdout, r" 2 +exit 7 .* n1 +sh\n")

    def test_a_steps_bytes_are_exact_and_its_lines_whole(self):
        self.assertEqual(self.batch("""
            head -c 3000000 /dev/urandom > data
            gangway run --on n2 -n 1 cat < data | cmp - data && echo same
            gangway run sh -c 'yes $RANK-a-line-of-some-length | head -n 30000' | sort | uniq -c | xargs
            gangway run yes | head -n 1; echo ${PIPESTATUS[0]}
            # The subshell keeps to itself the notice that bash gives, at a time of its choosing, of a killed child.
            (gangway run -n 2 sh -c 'printf "prompt "; exec sleep 100' > prompts 2>&3 &
             until [ "$(cat prompts)" = "prompt prompt " ]; do sleep 0.1; done
             kill -KILL $!; wait) 3>&2 2> /dev/null
            gangway run echo free | uniq
            """), ["same", " ".join(f"30000 {rank}-a-line-of-some-length" for rank in range(4)), "y", "141", "free"])

    def test_a_slow_reader_slows_a_step_but_keeps_no_cores_once_it_has_ended(self):
        self.assertEqual(self.batch("""
            # Each line is a piece of its own, and there are more of them than may be under way.
            gangway run -N 2 sh -c 'head -c 100000 /dev/zero; for n in $(seq 400); do /bin/echo $n; done; touch done$RANK' |
              { until [ -e done0 -a -e done1 ]; do sleep 0.05; done; gangway run echo room < /dev/null | uniq; tr -d '\\0' | wc -l; }
            gangway run -N 2 sh -c 'yes $(seq 30) | head -c 4000000; touch full' | { head -c 1000000 > /dev/null; ls full 2> /dev/null; cat; } |
              wc -c
            """), ["room", "800", "7000000"])

    def test_steps_side_by_side_share_nothing_and_one_too_many_waits(self):
        self.alice.write("meet", MEET)
        self.assertEqual(self.batch("""
            touch arrived
            gangway run -n 2 ./meet a 5 & gangway run -n 2 ./meet b 5 &
            until [ $(wc -l < arrived) = 4 ]; do sleep 0.05; done
            gangway run -n 1 wc -l arrived 2> note &
            until [ -s note ]; do sleep 0.1; done
            echo >> arrived; wait; cat note
            """), ["5 arrived", "gangway: the step waits, as the job's cores or GPUs are in use by 2 other steps"])
        self.assertIn(set(self.alice.read("arrived").strip().splitlines()), [{"a n1", "b n2"}, {"a n2", "b n1"}])

    def test_an_mpi_steps_failure_ends_only_that_step(self):
        for library in OPEN_MPI_4, DEBIANS_MPICH:
            with self.subTest(library.name):
                library.compile(RING, self.alice.work / "ring")
                lines = self.batch("""
                    gangway run -n 2 sh -c '[ $RANK = 0 ] || exit 6; exec ./ring'; echo status $?
                    gangway run -N 2 ./ring > one & gangway run -N 2 ./ring > two; wait
                    ./ring > alone
                    grep -ho 'ring of.*nodes\\|: ok' one two alone | xargs
                    """)
                self.assertEqual(lines, ["gangway: step 1 failed: rank 1 on n1 exited with status 6 before MPI_Init, "
                                         "where the other ranks waited for it", "status 6",
                                         "ring of 2 ranks on 2 nodes : ok " * 2 + "ring of 1 ranks on 1 nodes : ok"])

    def test_launchers_spread_over_the_allocation_and_do_not_collide(self):
        self.alice.write("meet", MEET)
        for library in OPEN_MPI_4, DEBIANS_MPICH:
            with self.subTest(library.name):
                library.compile(RING, self.alice.work / "ring")
                self.alice.write("module/mpirun", f'#!/bin/sh\nexec {library.command("mpirun")} "$@"')
                lines = self.batch(f"""
                    mpiexec.{library.suffix} ./ring | grep -o 'ring of.*nodes'
                    export PATH=$PWD/module:$PATH WORD=set
                    : > arrived
                    mpirun -np 2 sh -c './meet a$WORD 4' & mpirun -np 2 sh -c './meet b$WORD 4' & wait
                    mpirun -np 1 sh -c 'exit 3' > /dev/null 2>&1; echo status $?
                    """)
                self.assertEqual(lines, ["ring of 4 ranks on 2 nodes", "status 3"])
                self.assertIn(set(self.alice.read("arrived").splitlines()), [{"aset n1", "bset n2"}, {"aset n2", "bset n1"}])
                steps = self.alice.json("history", "--steps", self.job)
                self.assertEqual([(step["ranks"], step["exit_code"]) for step in steps], [(4, 0), (2, 0), (2, 0), (1, 3)])
                self.assertGreater(steps[0]["peak_memory"], 0)

    def test_launchers_that_are_named_by_their_whole_path_do_not_collide(self):
        self.alice.write("meet", MEET)
        for library in LIBRARIES:
            with self.subTest(library.name):
                self.alice.write("inner", f'#!/usr/bin/env sh\ntimeout 80 {library.command("mpiexec")} "$@"')
                self.batch(f"""
                    : > arrived
                    {library.command("mpirun")} -np 2 ./meet a 4 & ./inner -np 2 ./meet b 4 && wait $!
                    """, env=library.environment())
                self.assertIn(set(self.alice.read("arrived").splitlines()), [{"a n1", "b n2"}, {"a n2", "b n1"}])
                steps = self.alice.json("history", "--steps", self.job)
                self.assertEqual([(step["ranks"], step["exit_code"]) for step in steps], [(2, 0), (2, 0)])

    def test_only_the_scripts_shells_are_loaded_with_what_finds_its_launchers(self):
        self.alice.write("plain", "echo no first line")
        script = """
            echo ${LD_PRELOAD-none}; sh -c 'printenv LD_PRELOAD || echo none'
            gangway run -N 2 sh -c 'echo ${LD_PRELOAD-none}'
            timeout 60 env sh -c 'grep -q exec_hook /proc/$$/maps && echo shell; grep -c exec_hook /proc/self/maps /proc/self/environ'
            chmod +x plain; env ./plain; env no-such-program 2> /dev/null; echo $?
            """
        rest = ["shell", "/proc/self/maps:0", "/proc/self/environ:0", "no first line", "127"]
        self.assertEqual(self.batch(script), ["none"] * 4 + rest)
        self.assertEqual(self.batch(script, env={"LD_PRELOAD": "libm.so.6"}), ["libm.so.6"] * 4 + rest)

    def test_steps_without_mpi_leave_their_namespace_to_the_next(self):
        OPEN_MPI_4.compile(RING, self.alice.work / "ring")
        names = self.batch("""
            for program in true true ./ring true; do
              gangway run sh -c "$program > /dev/null && echo \\$PMIX_NAMESPACE" | uniq
            done
            """)
        self.assertEqual([name == names[0] for name in names], [True, True, True, False])

    def test_many_steps_are_folded(self):
        self.batch("seq 150 | xargs -P 6 -I N gangway run -n 1 test N != 140; true")
        steps = self.alice.json("history", "--steps", self.job)
        self.assertEqual((len(steps), sum(step["count"] for step in steps), sum(step["failed"] for step in steps)), (102, 150, 1))

    def test_a_removed_jobs_steps_get_its_signal_once_and_their_grace(self):
        self.alice.write("rank.py", """
            import signal
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            print("ready", flush=True)
            signal.sigwait([signal.SIGTERM])
            print("again" if signal.sigtimedwait([signal.SIGTERM], 0.5) else "saved")
            """)
        job = self.queue("gangway run -N 2 python3 rank.py", "-N", 2)
        wait_for(lambda: self.alice.read("out").count("ready") == 2, "the step")
        self.alice.empty()
        self.assertEqual(self.alice.read("out").split(), ["ready", "ready", "saved", "saved"])
        self.assertEqual([step["exit_code"] for step in self.alice.json("history", "--steps", job)], [0])

    def test_steps_need_no_negotiator_and_outlast_an_agents_restart(self):
        self.alice.write("meet", MEET)
        job = self.queue("gangway run sh -c './meet a 5; echo back'; gangway run -N 2 echo next; touch done", "-n", 4)
        wait_for(lambda: self.alice.read("arrived").count("\n") == 4, "the step")
        for name, program in ("manager", "gangway-negotiator"), ("n2", "gangway-agent"):
            pid = next(pid for pid, words in self.network.host(name).processes().items() if words.split()[0].endswith(program))
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda: not is_alive(pid), f"{program} to die")
        self.alice.run("sh", "-c", "echo >> arrived")
        wait_for(lambda: self.alice.read("out") == "back\n" * 2, "the ranks of n1")
        self.network.host("n2").root.gangway("pool", "start")
        wait_for((self.alice.work / "done").exists, "the script's end")
        self.network.first.root.gangway("pool", "start")
        self.alice.gangway("wait", job)
        self.assertEqual(self.alice.read("out").split(), ["back"] * 4 + ["next"] * 2)

    def test_a_steps_input_and_output_lose_nothing_when_an_agent_dies_in_mid_flow(self):
        job = self.queue("""
            { seq 300000; until [ -e back ]; do echo 0; sleep 0.05; done; seq 300001 600000; } |
              gangway run --on n2 -n 1 cat > copy
            grep -vx 0 copy | cmp - <(seq 600000) && echo same
            """, "-N", 2)
        wait_for(lambda: self.alice.read("copy"), "the first bytes")
        for name in "n2", "n1":
            restart_agent(self.network.host(name))
        self.alice.write("back", "")
        self.alice.gangway("wait", job)
        self.assertEqual(self.alice.read("out"), "same\n")

    def test_a_node_refuses_a_job_in_the_foreground_before_it_is_queued(self):
        said = self.batch("""
            gangway run --new-job true; echo status $?
            printf '#!/bin/sh\\necho inner' | gangway batch --terse --wait -o inner - && cat inner
            """, "-n", 1)
        self.assertIn('queue that job with "gangway batch --wait"', said[0])
        self.assertEqual(said[1:], ["status 1", str(self.job + 1), "inner"])

    def test_an_option_for_jobs_is_refused_for_a_step(self):
        self.assertIn("add --new-job", self.batch("! gangway run --constraint true true", "-n", 1)[0])
        self.assertIn("are for a step", self.alice.refusal("run", "--overlap", "true"))


class NoSharedHome(HostsTest):
    def test_a_script_never_runs_in_another_directory_of_its_name(self):
        network = self.new_network()
        alice = network.manager().user("alice")
        for name in "n1", "n2":
            network.join(name, "--cpus", 1)
        alice.write("data", "sent\n")
        alice.write("job.sh", "#!/bin/sh\ngangway run cat data && touch made\n")
        alice.gangway("batch", "--wait", "-N", 2, "--send", "data", "-o", "out", "job.sh")
        self.assertRegex(alice.read("out"), r"^gangway: warning: the job's nodes do not see its directory.*\nsent\nsent\n$")
        self.assertTrue((alice.work / "made").exists())
        alice.gangway("batch", "--wait", "-o", "out", "job.sh", status=1)
        self.assertRegex(alice.read("out"), r"with --send\n.*cat: data: No such file")

    def test_an_arrays_results_and_logs_come_from_its_scratch_directories(self):
        network = self.new_network()
        alice = network.manager().user("alice")
        elsewhere = network.join("login", "--submit-only").user("alice")
        network.join("n1", "--cpus", 2)
        alice.write("job.sh", "#!/bin/sh\n#SBATCH --array=0-2\ncd $SLURM_SUBMIT_DIR\necho task $SLURM_ARRAY_TASK_ID | tee sum\n")
        job = int(alice.gangway("batch", "--terse", "--wait", "job.sh").stdout)
        self.assertEqual({path.name: path.read_text() for path in alice.work.glob("sum*")},
                         {"sum": "task 0\n", f"sum.job{job}.1": "task 1\n", f"sum.job{job}.2": "task 2\n"})
        for reader in alice, elsewhere:
            self.assertEqual(re.findall(r"task \d", reader.gangway("logs", "-f", job).stdout), ["task 0", "task 1", "task 2"])

    def test_a_launchers_ranks_work_in_the_scripts_folder_on_each_node(self):
        network = self.new_network()
        alice = network.manager().user("alice")
        for name in "n1", "n2":
            network.join(name, "--cpus", 1)
        alice.write("case/rank", "#!/bin/sh\necho $HOME > $1.$GANGWAY_NODE\n")
        for library in OPEN_MPI_4, DEBIANS_MPICH:
            with self.subTest(library.name):
                launcher, tag = Path(library.command("mpirun")).name, library.suffix
                alice.write("job.sh", f"#!/bin/sh -e\n{launcher} case/rank {tag}\ncd case\n{launcher} ./rank {tag}\n")
                waited = alice.gangway("batch", "--wait", "-N", 2, "--send", "case", "-o", "out", "job.sh", status=None)
                self.assertEqual(waited.returncode, 0, alice.read("out"))
                self.assertEqual([alice.read(f"{folder}/{tag}.{node}") for folder in (".", "case") for node in ("n1", "n2")],
                                 [alice.env["HOME"] + "\n"] * 4)

    def test_a_script_waits_for_the_node_that_sees_its_directory(self):
        network = self.new_network()
        alice = network.manager().user("alice", DRIVE)
        network.host("blind").script(f"mount -t tmpfs -o mode=1777 none {DRIVE}")
        for name in "blind", "sighted":
            network.join(name, "--cpus", 1)
        alice.write("job.sh", "#!/bin/sh\necho $GANGWAY_NODE >> nodes\n")
        alice.gangway("batch", "--wait", "--array", "1-4", "job.sh")
        self.assertEqual(alice.read("nodes"), "sighted\n" * 4)


class Example(PoolTest):
    POOL = ["--nodes", "4", "--cpus", "2"]

    def test_the_pipeline(self):
        shutil.copy(example("heat"), self.pool.work)
        self.pool.gangway("batch", "--wait", "-N", 4, "-n", 8, "-o", "out", ROOT / "examples/pipeline/pipeline.sh")
        self.assertRegex(self.pool.read("out"), r"\n(heat: .* 4 ranks: .*: ok\n){2}heat: .* 8 ranks: .*: ok\n$")


if __name__ == "__main__":
    unittest.main()
