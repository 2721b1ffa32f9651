"""Submit hosts whose files the nodes do not see, and one whose drive they share."""

import json
import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from hosts import DRIVE, HostsTest
from mpi_programs import example, gang
from pool import IDLE, RUNNING, is_alive, wait_for

CONFIG = """
[jobs]
kill_grace = "1s"
[[nodes]]
names = "manager,n1,n2"
attributes = { FileSystemDomain = "drive" }
"""


class SubmitHosts(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        network = cls.network = cls.class_network()
        cls.manager = network.manager(config=CONFIG)
        cls.login = network.join("login", "--submit-only")
        cls.nodes = [network.join(name, "--cpus", 1) for name in ("n1", "n2")]
        cls.alice = cls.login.user("alice")
        cls.sharer = cls.manager.user("bob", DRIVE)

    def tearDown(self):
        self.alice.empty()

    def pid_of(self, host, role):
        return next(daemon["pid"] for daemon in host.root.json("pool", "status") if daemon["role"] == role)

    def kill(self, host, role):
        pid = self.pid_of(host, role)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not is_alive(pid), f"the {role} to die")

    def test_run_takes_its_program_and_arguments_along_and_brings_back_what_it_makes(self):
        self.alice.write("tool", '#!/bin/sh\ncat "$1" extra/more\necho one >/dev/stderr\necho two >/dev/stderr\necho made >result\nexit 3')
        self.alice.write("data/input", "named\n")
        self.alice.write("extra/more", "sent\n")
        ran = self.alice.gangway("run", "--send", "extra", "--", "./tool", "data/input", status=3)
        self.assertEqual((ran.stdout, ran.stderr, self.alice.read("result")), ("named\nsent\n", "one\ntwo\n", "made\n"))

    def test_run_is_live_in_both_directions(self):
        for user in self.alice, self.sharer:
            with self.subTest(user.host.name):
                run = user.spawn("run", "cat", stdin=subprocess.PIPE)
                for line in "first\n", "second\n":
                    run.stdin.write(line)
                    run.stdin.flush()
                    self.assertEqual(run.stdout.readline(), line)
                self.assertEqual(run.communicate("last")[0], "last")
                self.assertEqual(run.returncode, 0)

    def test_run_passes_large_input_to_rank_0_alone(self):
        counts = self.alice.gangway("run", "-N", 2, "--label", "--", "wc", "-c", input="x" * 3_000_000).stdout
        self.assertCountEqual(counts.splitlines(), ["0: 3000000", "1: 0"])

    def test_on_a_shared_drive_a_job_runs_in_place(self):
        self.assertEqual(self.sharer.gangway("run", "pwd").stdout, f"{DRIVE}\n")
        self.sharer.gangway("wait", self.sharer.submit("executable = /bin/pwd\noutput = place\nqueue"))
        self.assertEqual(self.sharer.read("place"), f"{DRIVE}\n")

    def test_a_gang_transfers_on_all_its_nodes_if_one_lacks_the_drive(self):
        self.addCleanup(self.network.join("n3", "--cpus", 1).root.gangway, "pool", "stop")
        self.sharer.gangway("wait", self.sharer.submit(gang("/bin/pwd", slots=3, more='+ParallelShutdownPolicy = "WAIT_FOR_ALL"')))
        self.assertEqual(["/scratch/" in line for line in self.sharer.read("out").splitlines()], [True] * 3)

    def test_a_job_gives_its_slot_back_if_its_host_goes_before_its_inputs_have_come(self):
        job = self.alice.submit("executable = /bin/true\nhold = true\nqueue")
        elsewhere = self.manager.user("alice")
        os.kill(self.pid_of(self.login, "agent"), signal.SIGSTOP)
        elsewhere.gangway("release", job)
        elsewhere.wait_status(job, RUNNING)
        self.login.crash()
        self.assertIn("went away before it started", elsewhere.wait_status(job, IDLE)["VacateReason"])
        wait_for(lambda: "RemoteHost" not in elsewhere.job(job), "the slot to be free")
        self.login.root.gangway("pool", "start")
        self.alice.gangway("wait", job)

    def test_logs_follows_a_job_that_did_not_ask_to_stream(self):
        self.alice.write("talk", f"#!/bin/sh\necho early\nuntil [ -e {DRIVE}/heard ]; do sleep 0.05; done\necho late")
        job = self.alice.submit("executable = talk\noutput = talked\nqueue")
        logs = self.alice.spawn("logs", "-f", job)
        self.assertEqual(logs.stdout.readline(), "early\n")
        self.assertEqual(self.manager.user("alice").gangway("logs", job).stdout, "early\n")
        self.sharer.write("heard", "")
        self.assertEqual(logs.communicate()[0], "late\n")

    def test_streamed_output_opens_no_connection_for_each_batch(self):
        def calls_made():
            tables = [Path(f"/proc/{node.holder.pid}/net/snmp").read_text().splitlines() for node in self.nodes]
            rows = [[line.split() for line in table if line.startswith("Tcp:")] for table in tables]
            return sum(int(values[names.index("ActiveOpens")]) for names, values in rows)

        self.alice.write("count", f"#!/bin/sh\nfor n in $(seq 9); do echo $n; until [ -e {DRIVE}/seen$n ]; do sleep 0.05; done; done")
        self.alice.submit("executable = count\noutput = counted\nstream_output = true\nqueue")
        calls = []
        for number in range(1, 10):
            wait_for(lambda: self.alice.read("counted").endswith(f"{number}\n"), "the next line")
            calls.append(calls_made())
            self.sharer.write(f"seen{number}", "")
        # Not 0: a kept connection is replaced if its ping takes a second, as it may on a loaded machine.
        self.assertLess(calls[-1] - calls[0], 4)

    def test_scale_runs_a_command(self):
        shutil.copy(example("hello"), self.alice.work)
        study = self.alice.gangway("scale", "--json", "--nodes", "1,2", "--repeat", 1, "--metric", r"rank 0 of (\d)", "--", "./hello")
        self.assertEqual([(row["nodes"], row["seconds"]) for row in json.loads(study.stdout)["results"]], [(1, 1), (2, 2)])

    def test_chirp_reaches_the_files_of_initialdir_if_the_job_asks(self):
        self.alice.write("given", "from the submit host\n")
        self.alice.write("chirper", """
            #!/bin/sh -e
            condor_chirp fetch given -
            echo one | condor_chirp put - notes
            echo two | condor_chirp put -mode wa -perm 600 - /home/alice/notes
            condor_chirp stat notes | grep size: | head -1
            condor_chirp remove given
            condor_chirp set_job_attr Step 2
            ! condor_chirp fetch /etc/passwd -""")
        text = "executable = chirper\noutput = out\nerror = err\ntransfer_output_files = \"\"\n"
        self.alice.gangway("wait", self.alice.submit(text + "queue"), status=1)
        self.assertIn("want_io_proxy = true", self.alice.read("err"))
        job = self.alice.submit(text + "want_io_proxy = true\nqueue")
        self.alice.gangway("wait", job)
        self.assertEqual([self.alice.read(name) for name in ("out", "notes", "given")], ["from the submit host\nsize: 8\n", "one\ntwo\n", ""])
        self.assertIn("outside the job's initialdir", self.alice.read("err"))
        self.assertEqual(self.alice.job(job)["Step"], 2)

    def test_a_host_that_is_down_holds_up_no_other_and_gets_everything_when_it_returns(self):
        self.alice.write("late", f"#!/bin/sh\ntouch {DRIVE}/began$1\nuntil [ -e {DRIVE}/gone ]; do sleep 0.05; done\necho $1 | tee made$1")
        jobs = self.alice.submit("executable = late\narguments = $(Process)\noutput = late$(Process)\nlog = late.log\nqueue 3")
        wait_for(lambda: len(list(self.sharer.work.glob("began?"))) == 2, "both cores to be taken")
        self.login.crash()
        self.sharer.write("gone", "")

        self.sharer.gangway("wait", self.sharer.submit(gang("/bin/true", slots=2, more="log = gang.log")))
        self.assertIn("Job terminated", self.sharer.read("gang.log"))
        self.assertEqual([self.sharer.job(f"{jobs}.{proc}")["JobStatus"] for proc in range(3)], [RUNNING, RUNNING, IDLE])
        self.assertIn("submit host login", self.sharer.gangway("why", f"{jobs}.2").stdout)

        # What it is owed outlasts the negotiator.
        self.kill(self.manager, "negotiator")
        self.manager.root.gangway("pool", "start")
        self.login.root.gangway("pool", "start")
        self.alice.gangway("wait", jobs)
        for proc in range(3):
            self.assertEqual((self.alice.read(f"late{proc}"), self.alice.read(f"made{proc}")), (f"{proc}\n",) * 2)
            self.assertEqual(self.alice.job(f"{jobs}.{proc}")["NumJobStarts"], 1)
        self.assertEqual(self.alice.read("late.log").count("Job terminated"), 3)


if __name__ == "__main__":
    unittest.main()
