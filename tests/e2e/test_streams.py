"""The stream between a client and a job, in a joined pool: run, exec, signal and logs from another host."""

import hashlib
import os
import random
import signal
import subprocess
import unittest
from pathlib import Path

from hosts import DRIVE, HOME, PROGRAMS, Host, HostsTest
from pool import COMPLETED, IDLE, PATIENCE, REMOVED, RUNNING, is_alive, wait_for

MIB = 1 << 20
# It says which signal it has caught, and goes on.
LISTENER = f"""
    #!/bin/sh
    trap 'echo "USR1 ${{_CONDOR_PROCNO:-single}}" >> {DRIVE}/$1.heard' USR1
    echo $$ > {DRIVE}/$1.${{_CONDOR_PROCNO:-0}}
    while :; do sleep 0.1; done"""


def kill_agent(host: Host) -> None:
    agent = next(daemon["pid"] for daemon in host.root.json("pool", "status") if daemon["role"] == "agent")
    os.kill(agent, signal.SIGKILL)
    wait_for(lambda: not is_alive(agent), "the agent to die")


def restart_agent(host: Host) -> None:
    kill_agent(host)
    host.root.gangway("pool", "start")


def peak_memory(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) << 10


class Streams(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network()
        cls.manager = network.manager()
        cls.login = network.join("login", "--submit-only")
        cls.nodes = [network.join(name, "--cpus", 2) for name in ("n1", "n2")]
        cls.alice = cls.login.user("alice")
        cls.drive = cls.login.user("alice", DRIVE)
        cls.drive.write("listen", LISTENER)

    def setUp(self) -> None:
        self.addCleanup(self.alice.empty)
        self.addCleanup(self.alice.end_children)
        self.addCleanup(self.drive.end_children)

    def listening(self, ranks: int = 0, lines: str = "") -> tuple[int, str]:
        """A running job, and the name of its files on the drive."""
        name = f"job{random.getrandbits(32)}"
        shape = f"universe = parallel\nmachine_count = {ranks}\n" if ranks else ""
        job = self.drive.submit(f"executable = listen\narguments = {name}\n{shape}{lines}\nqueue")
        wait_for(lambda: all(self.drive.read(f"{name}.{rank}") for rank in range(ranks or 1)), "the job to listen")
        return job, name

    def read_bytes(self, child: subprocess.Popen[str], count: int) -> bytes:
        assert child.stdout
        got = b""
        while len(got) < count and (more := os.read(child.stdout.fileno(), count - len(got))):
            got += more
        return got

    # ---- gangway run ----

    def test_no_byte_is_added_or_changed_from_any_node(self) -> None:
        data = random.Random(1).randbytes(300_000) + b"no newline"
        (self.drive.work / "bytes").write_bytes(data)
        for rank in 0, 1:
            with self.subTest(rank):
                run = self.alice.spawn("run", "-N", 2, "sh", "-c", f"[ $_CONDOR_PROCNO != {rank} ] || cat {DRIVE}/bytes")
                self.assertEqual(self.read_bytes(run, 2 * len(data)), data)
                self.assertEqual(run.wait(PATIENCE), 0)

    def test_a_partial_line_is_shown_while_the_job_lives(self) -> None:
        run = self.drive.spawn("run", "-N", 2, "sh", "-c", "printf stuck >&2; exec sleep 600")
        assert run.stderr
        self.assertEqual(run.stderr.read(10), "stuckstuck")

    def test_a_label_goes_before_each_line_once_however_late_its_end_comes(self) -> None:
        run = self.alice.spawn("run", "-l", "sh", "-c", "printf 'name? '; read name; echo $name; printf end", stdin=subprocess.PIPE)
        assert run.stdout
        self.assertEqual(run.stdout.read(9), "0: name? ")
        assert run.stdin
        run.stdin.write("ada\n")
        run.stdin.close()
        self.assertEqual(run.stdout.read(), "ada\n0: end\n")

    def test_output_and_error_keep_their_order_in_one_file(self) -> None:
        said = self.alice.run("sh", "-c", "gangway run sh -c 'for n in $(seq 200); do echo $n; echo $n >&2; done' 2>&1").stdout
        self.assertEqual(said, "".join(f"{n}\n{n}\n" for n in range(1, 201)))

    def test_input_and_output_lose_nothing_when_either_agent_dies_in_mid_flow(self) -> None:
        count = "seq -f %0100.0f 200000"
        source = self.enterContext(subprocess.Popen(count.split(), stdout=subprocess.PIPE))
        self.addCleanup(source.kill)
        run = self.alice.spawn("run", "--constraint", 'Machine == "n1"', "cat", stdin=source.stdout)
        got = self.read_bytes(run, MIB)
        for host in self.nodes[0], self.login, self.nodes[0]:
            restart_agent(host)
            got += self.read_bytes(run, 4 * MIB)
        got += self.read_bytes(run, 100 * MIB)
        self.assertEqual(hashlib.sha256(got).digest(), hashlib.sha256(subprocess.check_output(count.split())).digest())
        self.assertEqual(run.wait(PATIENCE), 0)

    def test_a_slow_reader_slows_the_job_and_fills_no_memory(self) -> None:
        script = f"for n in $(seq 200); do head -c {MIB} /dev/zero; echo $n > {DRIVE}/written; done"
        run = self.alice.spawn("run", "sh", "-c", script)
        taken = len(self.read_bytes(run, MIB))
        before = peak_memory(run.pid)
        while taken < 40 * MIB:
            taken += len(self.read_bytes(run, 4 * MIB))
            # A whole job takes its turn, in which an unchecked writer would be done.
            if taken < 6 * MIB:
                self.alice.gangway("run", "true")
            self.assertLess(int(self.drive.read("written") or 0), taken // MIB + 4)
        self.assertLess(peak_memory(run.pid) - before, 16 * MIB)

    def test_a_job_ends_and_keeps_its_last_output_although_its_reader_waits(self) -> None:
        run = self.alice.spawn("run", "--name", "paged", "sh", "-c", "head -c 1100000 /dev/zero; exit 3")
        wait_for(lambda: self.alice.json("history", "--constraint", 'JobBatchName == "paged"'), "the job to end")
        self.assertEqual((len(self.read_bytes(run, 2 * MIB)), run.wait(PATIENCE)), (1_100_000, 3))

    def test_a_reader_that_leaves_frees_the_slot_without_waiting_for_the_grace(self) -> None:
        self.alice.run("sh", "-c", "gangway run --name headed yes | head -n 1")
        job, = wait_for(lambda: self.alice.json("history", "--constraint", 'JobBatchName == "headed"'), "the job to end")
        attempt, = self.alice.api("GET", f"/v1/jobs/{job['ClusterId']}.0/attempts")[1]["attempts"]
        self.assertEqual(job["JobStatus"], REMOVED)
        self.assertLess(attempt["ended"] - attempt["started"], 10)

    def test_a_job_is_removed_once_its_client_has_been_gone_for_the_timeout(self) -> None:
        names = {"running": [], "waiting": ["-N", 2, "--exclusive"], "attended": []}
        runs, jobs = {}, {}
        for name in "running", "attended", "waiting":
            runs[name] = self.alice.spawn("run", "--name", name, *names[name], "sleep", 600)
            jobs[name] = wait_for(lambda name=name: self.alice.json("q", "--constraint", f'JobBatchName == "{name}"'))[0]["ClusterId"]
            self.assertEqual(self.alice.wait_status(jobs[name], IDLE if name == "waiting" else RUNNING)["ClientTimeout"], 60)
        self.alice.gangway("edit", *jobs.values(), "ClientTimeout=2")
        runs["attended"].send_signal(signal.SIGSTOP)
        # A negotiator that hears no node may be the one that is cut off.
        for node in self.nodes:
            self.addCleanup(node.root.gangway, "pool", "start")
            kill_agent(node)
        for name in "running", "waiting":
            runs[name].kill()
        self.assertIn("killed or cut off", self.alice.wait_status(jobs["waiting"], REMOVED)["RemoveReason"])
        self.assertEqual(self.alice.job(jobs["running"])["JobStatus"], RUNNING)
        for node in self.nodes:
            node.root.gangway("pool", "start")
        self.assertIn("killed or cut off", self.alice.wait_status(jobs["running"], REMOVED)["RemoveReason"])
        self.assertEqual(self.alice.job(jobs["attended"])["JobStatus"], RUNNING)

    def test_a_user_can_write_nowhere_in_a_hosts_home_not_even_among_undelivered_outputs(self) -> None:
        self.alice.write("blocked.sh", "#!/bin/sh\necho result > result\n")
        (self.alice.work / "result").mkdir()
        cluster = self.alice.submit("executable = blocked.sh\nshould_transfer_files = YES\nqueue")
        self.alice.gangway("wait", cluster, status=1)
        self.assertNotEqual([name for node in self.nodes for name in os.listdir(node.path(HOME / "agents" / node.name / "scratch"))], [])
        for host in self.login, *self.nodes:
            paths = host.root.run("find", HOME, "-type", "d", "-o", "-type", "f").stdout
            writable = host.user("alice").run("sh", "-c", 'while read p; do [ ! -w "$p" ] || echo "$p"; done', input=paths)
            self.assertEqual(writable.stdout, "")
        (self.alice.work / "result").rmdir()
        self.alice.gangway("release", cluster)
        self.assertEqual((self.alice.wait_status(cluster, COMPLETED)["NumJobStarts"], self.alice.read("result")), (1, "result\n"))

    # ---- gangway exec ----

    def test_exec_runs_as_the_owner_in_the_jobs_cgroup_directory_and_environment(self) -> None:
        for ranks in 0, 3:
            with self.subTest(ranks):
                job, name = self.listening(ranks, "environment = COLOUR=teal")
                rank = max(ranks - 1, 0)
                pid = int(self.drive.read(f"{name}.{rank}"))
                script = "id -un; pwd; echo $COLOUR; cat /proc/self/cgroup; readlink /proc/self/ns/mnt /proc/self/ns/uts; cat; echo oops >&2; exit 5"
                expected = (f"alice\n{DRIVE}\nteal\n{Path(f'/proc/{pid}/cgroup').read_text()}"
                            f"{os.readlink(f'/proc/{pid}/ns/mnt')}\n{os.readlink(f'/proc/{pid}/ns/uts')}\ntyped")
                # Root is an admin, and is on another submit host.
                for user in self.alice, self.manager.root:
                    said = user.gangway("exec", job, "--rank", rank, "--", "sh", "-c", script, input="typed", status=5)
                    self.assertEqual((said.stdout, said.stderr), (expected, "oops\n"))
                self.assertEqual(self.alice.job(job)["JobStatus"], RUNNING)
                self.alice.empty()

    def test_exec_all_runs_beside_each_rank(self) -> None:
        job, _ = self.listening(4)
        said = self.alice.gangway("exec", job, "--all", "-l", "--", "sh", "-c", "hostname; exit $_CONDOR_PROCNO", status=3).stdout
        nodes = [slot["node"] for slot in self.alice.api("GET", f"/v1/jobs/{job}.0")[1]["slots"]]
        self.assertEqual(sorted(said.splitlines()), [f"{rank}: {node}" for rank, node in enumerate(nodes)])

    def test_only_the_owner_and_admins_enter_and_only_a_job_that_runs(self) -> None:
        job, name = self.listening()
        for words in ["exec", job, "--", "true"], ["signal", job, "USR1"]:
            self.assertIn("belongs to alice", self.login.user("bob").refusal(*words))
        self.assertIn("has no rank 1", self.alice.refusal("exec", job, "--rank", 1, "--", "true"))
        self.assertIn("not found", self.alice.gangway("exec", job, "--", "no-such-program", status=127).stderr)
        self.assertIn("is no signal", self.alice.refusal("signal", job, "LOUD"))
        self.assertEqual(self.drive.read(f"{name}.heard"), "")
        held = self.alice.submit("executable = /bin/true\nhold = true\nqueue")
        self.assertIn("is not running", self.alice.refusal("exec", held, "--", "true"))
        self.assertIn("is not in the queue", self.alice.refusal("signal", 9999, "USR1"))

    def test_a_command_outlasts_the_agents_and_other_jobs_but_not_its_own(self) -> None:
        job, _ = self.listening(lines='requirements = Machine == "n1"')
        command = self.alice.spawn("exec", job, "--", "sh", "-c", "echo $$; exec cat", stdin=subprocess.PIPE)
        assert command.stdin and command.stdout
        pid = int(command.stdout.readline())
        self.alice.gangway("run", "--constraint", 'Machine == "n1"', "true")
        for host in self.nodes[0], self.login:
            restart_agent(host)
            command.stdin.write(f"{host.name}\n")
            command.stdin.flush()
            self.assertEqual(command.stdout.readline(), f"{host.name}\n")
        self.alice.empty()
        self.assertFalse(is_alive(pid))
        self.assertNotEqual(command.wait(PATIENCE), 0)
        self.assertFalse([words for words in self.nodes[0].processes().values() if "gangway-enter" in words])

    def test_a_signal_to_exec_and_a_reader_that_leaves_end_only_the_command(self) -> None:
        job, _ = self.listening()
        command = self.alice.spawn("exec", job, "--", "sh", "-c", "trap 'exit 9' INT; echo up; while :; do sleep 0.1; done")
        assert command.stdout
        command.stdout.readline()
        command.send_signal(signal.SIGINT)
        self.assertEqual(command.wait(PATIENCE), 9)
        pid = int(self.alice.run("sh", "-c", f"gangway exec {job} -- sh -c 'echo $$; exec yes' | head -n 1").stdout)
        wait_for(lambda: not is_alive(pid), "the command to end", timeout=30)
        self.assertEqual(self.alice.job(job)["JobStatus"], RUNNING)

    def test_condor_ssh_to_job_runs_a_line_with_the_shell(self) -> None:
        job, _ = self.listening()
        said = self.alice.run(PROGRAMS / "compat/condor_ssh_to_job", f"{job}.0", "echo", "$GANGWAY_JOB;", "exit 4", status=4)
        self.assertEqual(said.stdout, f"{job}.0\n")

    # ---- gangway signal ----

    def test_a_signal_reaches_a_single_job_a_whole_gang_or_one_rank(self) -> None:
        def heard(name: str, count: int) -> list[str]:
            return wait_for(lambda: len(lines := self.drive.read(f"{name}.heard").splitlines()) >= count and sorted(lines))

        single, single_name = self.listening()
        gang, name = self.listening(3)
        self.assertEqual(self.alice.json("signal", single, "usr1"), [{"job": f"{single}.0", "ranks": 1}])
        self.assertEqual(heard(single_name, 1), ["USR1 single"])
        self.alice.gangway("signal", gang, "SIGUSR1", "--rank", 2)
        self.assertEqual(heard(name, 1), ["USR1 2"])
        self.assertEqual(self.alice.json("signal", gang, int(signal.SIGUSR1))[0]["ranks"], 3)
        self.assertEqual(heard(name, 4), ["USR1 0", "USR1 1", "USR1 2", "USR1 2"])
        self.assertIn("no process of step 7", self.alice.refusal("signal", gang, "USR1", "--step", 7))
        self.alice.gangway("signal", single, "TERM")
        self.assertEqual(self.alice.wait_status(single, COMPLETED)["ExitSignal"], signal.SIGTERM)

    def test_a_signal_reaches_one_step_and_each_process_of_a_batch_job_once(self) -> None:
        self.drive.write("steps.sh", f"""
            #!/bin/sh
            trap 'echo script >> {DRIVE}/script.heard' USR1
            gangway run -n 1 ./listen one & one=$!
            until [ -s one.0 ]; do sleep 0.05; done
            gangway run -n 2 ./listen two &
            while kill -0 $one; do wait $one; status=$?; done 2>/dev/null
            echo "step 1 gave $status" >> script.heard
            while :; do sleep 0.1; done""")
        job = int(self.drive.gangway("batch", "--terse", "-n", 3, "steps.sh").stdout)
        wait_for(lambda: self.drive.read("two.0") and self.drive.read("two.1"), "the steps to listen")

        def await_counts(*counts: int) -> None:
            wait_for(lambda: tuple(self.drive.read(f"{name}.heard").count("\n") for name in ("script", "one", "two")) == counts,
                     f"the script and its steps to have heard {counts}", timeout=30)

        self.alice.gangway("signal", job, "USR1", "--step", 2, "--rank", 1)
        await_counts(0, 0, 1)
        self.alice.gangway("signal", job, "USR1", "--step", 0, "--first")
        await_counts(1, 0, 1)
        self.assertEqual(self.alice.json("signal", job, "USR1")[0]["ranks"], 4)
        await_counts(2, 1, 3)
        self.alice.gangway("signal", job, "TERM", "--step", 1)
        await_counts(3, 1, 3)
        self.assertIn("step 1 gave 143", self.drive.read("script.heard"))

    def test_the_ranks_of_a_scripts_mpirun_get_a_signal_once_and_it_lives_on(self) -> None:
        self.drive.write("launch.sh", """
            #!/bin/sh
            trap : USR1
            mpirun.openmpi -n 2 --map-by node sh -c '_CONDOR_PROCNO=$OMPI_COMM_WORLD_RANK exec ./listen launched' &
            while :; do sleep 0.1; done""")
        job = int(self.drive.gangway("batch", "--terse", "-N", 2, "launch.sh").stdout)
        wait_for(lambda: self.drive.read("launched.0") and self.drive.read("launched.1"), "the ranks to listen")
        for count in 1, 2:
            self.alice.gangway("signal", job, "USR1")
            wait_for(lambda count=count: sorted(self.drive.read("launched.heard").split("\n")[:-1]) == ["USR1 0"] * count + ["USR1 1"] * count,
                     "each rank to hear it once", timeout=30)

    # ---- gangway logs ----

    def test_logs_follows_a_file_on_another_submit_host_through_a_restart(self) -> None:
        self.alice.write("talk", f"#!/bin/sh\necho early\nuntil [ -e {DRIVE}/go-on ]; do sleep 0.05; done\nseq 400000; printf err >&2")
        job = self.alice.submit("executable = talk\noutput = talked\nerror = grumbled\nqueue")
        away = self.manager.user("alice")
        logs = away.spawn("logs", "-f", job)
        assert logs.stdout and logs.stderr
        self.assertEqual(logs.stdout.readline(), "early\n")
        restart_agent(self.login)
        self.drive.write("go-on", "")
        rest = "".join(f"{n}\n" for n in range(1, 400_001))
        self.assertTrue(logs.stdout.read() == rest)
        self.assertEqual((logs.stderr.read()[-3:], logs.wait(PATIENCE)), ("err", 0))
        self.assertTrue(away.json("logs", job)[0]["text"] == "early\n" + rest)
        self.assertIn("belongs to alice", self.manager.user("bob").refusal("logs", job))

    def test_logs_from_another_host_reads_only_what_the_owner_could(self) -> None:
        job = self.alice.submit("executable = /bin/true\noutput = swapped\nqueue")
        self.alice.gangway("wait", job)
        self.alice.run("ln", "-sf", "/etc/shadow", "swapped")
        said = self.manager.user("alice").gangway("logs", job, status=1)
        self.assertEqual(said.stdout, "")
        self.assertIn("Permission denied", said.stderr)


if __name__ == "__main__":
    unittest.main()
