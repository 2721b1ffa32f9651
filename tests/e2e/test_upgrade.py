"""The programs are replaced on disk under running jobs, as a package's upgrade does it."""

import os
import shutil
import signal
import socket
import struct
import subprocess
import threading
import unittest

from cared_pool import CaredTest, parent_of
from mpi_programs import TROUBLE, compiled, gang
from pool import BIN, BUILD, COMPLETED, is_alive, wait_for

GATED = "#!/bin/sh\necho $$ > pid.$1\nuntil [ -e $1 ]; do sleep 0.02; done\nexit $2\n"


class UpgradeTest(CaredTest):
    def start(self, nodes):
        self.cared_pool("[isolation]\ncgroups = true\n", "--nodes", nodes, "--cpus", 3, start=False)
        self.pool.programs = self.pool.scratch / "installed/bin"
        self.pool.programs.mkdir(parents=True)
        (self.pool.programs.parent / "compat").symlink_to(BUILD / "compat")
        self.install("gangway", "gangway-negotiator", "gangway-agent", "gangway-keeper", "gangway-spawn")
        self.pool.start()

    def install(self, *names):
        for name in names:
            shutil.copy(BIN / name, self.pool.programs / "new")
            (self.pool.programs / "new").rename(self.pool.programs / name)

    def keeper(self):
        """The pid of node01's, from the parent of a job's spawn layer."""
        return int(self.pool.gangway("run", "--", "sh", "-c", "ps -o ppid= $PPID").stdout)


class Upgrade(UpgradeTest):
    def test_jobs_and_gangs_run_on_and_the_old_keeper_goes_once_it_is_idle(self):
        self.start(2)
        self.pool.write("job.sh", GATED)
        single = 'executable = job.sh\nrequirements = Machine == "node01"\narguments = {}\nqueue'.format
        early, late = self.pool.submit(single("early 5")), self.pool.submit(single("late 6"))
        mpi = self.pool.submit(gang(compiled(TROUBLE), "gate late", 2))
        early_pid, = self.pids_in("pid.early")
        old_keeper = parent_of(self.pids_in("pid.late")[0])
        wait_for(lambda: self.pool.read("out").count("waiting") == 2, "the ranks to wait")

        self.install("gangway-agent", "gangway-keeper", "gangway-spawn")
        for node in ("node01", "node02"):
            self.pool.kill(node, signal.SIGTERM)
        self.pool.write("early", "")
        wait_for(lambda: not is_alive(early_pid))
        self.pool.start()
        self.assertEqual(self.pool.wait_status(early, COMPLETED)["ExitCode"], 5)
        self.pool.gangway("run", "-N", 2, "--", compiled(TROUBLE))
        self.assertTrue(is_alive(old_keeper))

        # These are ordered at the moment when the keeper falls idle.
        backlog = self.pool.submit('executable = /bin/true\nrequirements = Machine == "node01"\nrequest_cpus = 3\nqueue 5')
        self.pool.write("late", "")
        self.pool.gangway("wait", mpi, backlog)
        self.assertEqual(self.pool.wait_status(late, COMPLETED)["ExitCode"], 6)
        self.assertEqual({job["NumJobStarts"] for job in self.pool.json("history")}, {1})
        wait_for(lambda: not is_alive(old_keeper), "the old keeper to go")

    def test_a_restart_alone_keeps_the_keeper_and_a_new_setting_replaces_it(self):
        self.start(1)
        before = self.keeper()
        self.pool.kill("node01")
        self.pool.start()
        self.assertEqual(self.keeper(), before)
        self.configure("[isolation]\ncgroups = false\n")
        self.pool.kill("node01")
        self.pool.start()
        self.assertNotEqual(self.keeper(), before)
        self.assertEqual(self.node()["Isolation"], "none")


class OtherVersions(UpgradeTest):
    def keeper_of_the_next_version(self, attempts):
        """Stands in for node01's keeper: a socket that gives its greeting once, and a process to signal."""
        self.pool.stop()
        process = self.enterContext(subprocess.Popen(["sleep", "600"]))
        self.addCleanup(process.kill)
        path = self.pool.home / "agents/node01/keeper.sock"
        path.unlink(missing_ok=True)
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen()

        def greet():
            with listener, listener.accept()[0] as agent:
                agent.sendall(struct.pack("<I5Q", 40, 4, 2, process.pid, attempts, 0))

        threading.Thread(target=greet, daemon=True).start()
        return process

    def test_a_busy_keeper_is_refused_and_left_alone(self):
        self.start(1)
        keeper = self.keeper_of_the_next_version(attempts=2)
        self.assertRegex(self.pool.refusal("pool", "start"),
                         f'keeper speaks version 4.2, and this agent 3.2; it holds 2 jobs.*"kill {keeper.pid}"')
        self.assertIsNone(keeper.poll())

    def test_an_idle_keeper_is_replaced(self):
        self.start(1)
        keeper = self.keeper_of_the_next_version(attempts=0)
        self.pool.start()
        self.assertEqual(keeper.wait(), -signal.SIGTERM)
        self.pool.gangway("run", "--", "true")

    def test_a_spawn_layer_takes_the_node_out_and_the_gang_waits(self):
        self.start(1)
        spawn = self.pool.programs / "gangway-spawn"
        os.unlink(spawn)
        # It hears another version than its own, as a newer one would from this keeper.
        spawn.write_text(f'#!/bin/bash\nexec {BIN}/gangway-spawn "$1" 0\n')
        spawn.chmod(0o755)
        cluster = self.pool.submit(gang("/bin/true", slots=1))
        wait_for(lambda: "another version; restart the node's agent" in self.node().get("UnhealthyReason", ""))
        self.install("gangway-spawn")
        self.pool.gangway("resume", "node01")
        self.pool.gangway("wait", cluster)


if __name__ == "__main__":
    unittest.main()
