"""In a pool with untouched settings, a job runs in place wherever its directory is really shared."""

import json
import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from hosts import DRIVE, Host, HostsTest, Login, Network
from mpi_programs import example
from pool import IDLE, SYSTEM_PYTHON, is_alive, wait_for

GANG = 'universe = parallel\nmachine_count = 2\nslots_per_node = 1\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"\n'
WARNING = "nodes will share no directory"


class SharingTest(HostsTest):
    network: Network
    manager: Host
    nodes: dict[str, Host]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(shared_home=True)
        cls.manager = cls.network.manager()
        cls.nodes = {name: cls.network.join(name, "--cpus", 1) for name in ("n1", "n2", "n3")}

    def user(self, parent: object = "/home/alice") -> Login:
        """Alice, in a new directory."""
        directory = self.manager.user("alice").run("mktemp", "-d", "-p", parent).stdout.strip()
        user = self.manager.user("alice", Path(directory))
        self.addCleanup(user.empty)
        return user

    def mount(self, node: str, what: str, where: object) -> None:
        self.nodes[node].script(f"mkdir -p {where}; mount {what} {where}")
        self.addCleanup(self.nodes[node].script, f"umount -l {where} || true")

    def hide(self, user: Login, *nodes: str) -> None:
        """Gives each node a directory of its own under the name of the user's."""
        for node in nodes:
            self.mount(node, "-t tmpfs -o mode=777 none", user.directory)

    def where(self, user: Login, node: str, more: str = "") -> str:
        """"in place" or "transferred"."""
        user.gangway("wait", user.submit(f'executable = /bin/pwd\noutput = pwd\nrequirements = Machine == "{node}"\n{more}\nqueue'))
        return "in place" if user.read("pwd") == f"{user.directory}\n" else "transferred"

    def restart(self, host: Host, role: str) -> None:
        pid = next(daemon["pid"] for daemon in host.root.json("pool", "status") if daemon["role"] == role)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not is_alive(pid), f"the {role} to die")
        host.root.gangway("pool", "start")


class SharedHome(SharingTest):
    def test_jobs_append_to_one_file_and_make_directories(self) -> None:
        user = self.user()
        user.write("results.csv", "old\n" * 1000)
        user.write("job", "#!/bin/sh\necho $1 >> results.csv\nmkdir made$1\n")
        user.gangway("wait", user.submit("executable = job\narguments = $(Process)\nqueue 10"))
        self.assertCountEqual(user.read("results.csv").split(), ["old"] * 1000 + [str(proc) for proc in range(10)])
        self.assertCountEqual(os.listdir(user.work), ["results.csv", "job", "job.sub", *(f"made{proc}" for proc in range(10))])

    def test_each_job_is_judged_by_its_own_directory(self) -> None:
        user, shared, private = self.user(), self.user(), self.user("/tmp")
        user.run("ln", "-s", private.directory, "link")
        for host in self.nodes.values():
            host.user("alice").run("mkdir", private.directory)
        user.gangway("wait", user.submit(f"executable = /bin/pwd\noutput = pwd$(Process)\n"
                                         f"queue initialdir in ({shared.directory}, {private.directory}, link)"))
        self.assertEqual(shared.read("pwd0"), f"{shared.directory}\n")
        for name in "pwd1", "pwd2":
            self.assertIn("/scratch/", private.read(name))

    def test_a_file_system_is_proven_once(self) -> None:
        self.assertEqual(self.where(self.user(), "n1"), "in place")
        user = self.user()
        before = user.work.stat().st_mtime_ns
        self.assertEqual(user.gangway("run", "--constraint", 'Machine == "n1"', "pwd").stdout, f"{user.directory}\n")
        self.assertEqual(user.work.stat().st_mtime_ns, before)

    def test_a_directory_that_is_mounted_alone_is_shared_and_its_neighbour_is_not(self) -> None:
        user, neighbour = self.user("/tmp"), self.user("/tmp")
        volume = self.user(DRIVE).directory
        self.manager.script(f"mount --bind {volume} {user.directory}")
        self.mount("n1", f"--bind {volume}", user.directory)
        self.mount("n1", f"--bind {volume}", neighbour.directory)
        self.assertEqual([self.where(user, "n1"), self.where(user, "n2"), self.where(neighbour, "n1")],
                         ["in place", "transferred", "transferred"])

    def test_a_read_only_mount_is_not_shared(self) -> None:
        user = self.user()
        self.mount("n1", f"--bind -o ro {user.directory}", user.directory)
        self.assertEqual(self.where(user, "n1"), "transferred")

    def test_a_directory_that_takes_no_marker_is_known_by_its_inode(self) -> None:
        user, output = self.user(DRIVE), self.user()
        self.manager.script(f"chown bob {user.directory}; chmod 755 {user.directory}")
        output.gangway("wait", output.submit(f"executable = /bin/pwd\ninitialdir = {user.directory}\n"
                                             f"output = {output.directory}/pwd\nqueue"))
        self.assertEqual(output.read("pwd"), f"{user.directory}\n")

    def test_what_lies_outside_the_shared_directory_is_carried(self) -> None:
        for kind in "", GANG:
            with self.subTest(kind):
                user, private = self.user(), self.user("/tmp")
                user.write("results", "old\n")
                private.write("job", "#!/bin/sh\ncat >> results\necho said\necho warned >&2\n")
                private.write("input", "new\n")
                user.gangway("wait", user.submit(f"{kind}executable = {private.directory}/job\ninput = {private.directory}/input\n"
                                                 f"output = {private.directory}/out\nerror = err\nqueue"))
                slots = 2 if kind else 1
                self.assertEqual([user.read("results"), private.read("out"), user.read("err")],
                                 ["old\n" + "new\n" * slots, "said\n" * slots, "warned\n" * slots])

    def test_a_job_transfers_if_it_lists_an_unshared_input_or_renames_outputs(self) -> None:
        user, private = self.user(), self.user("/tmp")
        private.write("data", "")
        user.write("own", "")
        if_needed = "should_transfer_files = IF_NEEDED\ntransfer_input_files ="
        self.assertEqual(self.where(user, "n1", "transfer_input_files = own"), "transferred")
        self.assertEqual(self.where(user, "n1", f"{if_needed} own"), "in place")
        self.assertEqual(self.where(user, "n1", f"{if_needed} {private.directory}/data"), "transferred")
        self.assertEqual(self.where(user, "n1", 'transfer_output_remaps = "a = b"'), "transferred")

    def test_a_venv_run_scale_and_logs(self) -> None:
        user = self.user()
        user.run(SYSTEM_PYTHON, "-m", "venv", "--without-pip", "venv")
        self.assertEqual(user.gangway("run", "venv/bin/python", "-c", "import sys; print(sys.prefix)").stdout,
                         f"{user.directory}/venv\n")
        job = user.submit("executable = venv/bin/python\narguments = \"-c 'import sys; print(sys.prefix)'\"\noutput = out\nqueue")
        self.assertEqual(user.gangway("logs", "-f", job).stdout, f"{user.directory}/venv\n")
        shutil.copy(example("hello"), user.work)
        study = user.gangway("scale", "--json", "--nodes", "1,2", "--repeat", 1, "--metric", r"rank 0 of (\d)", "--", "./hello")
        self.assertEqual([row["seconds"] for row in json.loads(study.stdout)["results"]], [1, 2])
        self.assertNotIn(WARNING, study.stderr)

    def test_logs_on_another_submit_host(self) -> None:
        user = self.user()
        job = user.submit("executable = /bin/echo\narguments = said\noutput = out\nqueue")
        user.gangway("wait", job)
        self.assertEqual(self.network.join("login", "--submit-only").user("alice").gangway("logs", job).stdout, "said\n")

    def test_a_gang_takes_the_nodes_that_see_its_directory(self) -> None:
        for hidden in self.nodes:
            with self.subTest(hidden):
                user = self.user()
                self.hide(user, hidden)
                ran = user.gangway("run", "-N", 2, "--", "sh", "-c", "echo $GANGWAY_NODE >> nodes")
                self.assertEqual((ran.stderr, set(user.read("nodes").split())), ("", set(self.nodes) - {hidden}))
                self.assertEqual(user.gangway("run", "pwd").stdout, f"{user.directory}\n")

    def test_a_gang_that_was_not_warned_waits_for_those_nodes(self) -> None:
        user = self.user()
        self.hide(user, "n3")
        blocker = user.submit('executable = /bin/sleep\narguments = 1000\nrequirements = Machine == "n1"\nqueue')
        wait_for(lambda: "RemoteHost" in user.job(blocker), "n1 to be taken")
        gang = user.submit(f"{GANG}executable = /bin/pwd\noutput = pwd\nqueue")
        self.assertIn("need to see its directory", user.gangway("why", gang).stdout)
        user.gangway("rm", blocker)
        user.gangway("wait", gang)
        self.assertEqual(user.read("pwd"), f"{user.directory}\n" * 2)

    def test_a_gang_is_told_if_its_nodes_share_no_directory(self) -> None:
        user = self.user("/tmp")
        self.assertIn(WARNING, user.gangway("run", "-N", 2, "true").stderr)
        self.assertEqual(user.gangway("run", "true").stderr, "")
        for more, told in ("", True), ("hold = true\n", True), ("should_transfer_files = YES\n", False):
            user.write("gang.sub", f"{GANG}{more}executable = /bin/true\nqueue")
            self.assertEqual(WARNING in user.gangway("submit", "gang.sub").stderr, told, more)

    def test_no_job_writes_into_a_bare_mount_point(self) -> None:
        user = self.user()
        user.write("job", f"#!/bin/sh\ntouch {DRIVE}/began made$1\nuntil [ -e {DRIVE}/gone ]; do sleep 0.05; done\n")
        jobs = user.submit('executable = job\narguments = $(Process)\nrequirements = Machine == "n1"\nqueue 5')
        wait_for(self.manager.path(DRIVE / "began").exists, "the first job to begin")
        self.hide(user, "n1")
        self.manager.path(DRIVE / "gone").touch()
        user.gangway("wait", jobs)
        self.assertEqual(os.listdir(self.nodes["n1"].path(user.directory)), [])
        self.assertCountEqual([path.name for path in user.work.glob("made*")], [f"made{proc}" for proc in range(5)])
        self.assertEqual(user.job(f"{jobs}.1")["NumJobStarts"], 1)

    def test_a_node_that_gets_the_mount_later(self) -> None:
        user = self.user()
        self.hide(user, "n1")
        self.assertEqual(self.where(user, "n1"), "transferred")
        self.nodes["n1"].script(f"umount {user.directory}")
        self.assertEqual(self.where(user, "n1"), "in place")


class Faults(SharingTest):
    def hang(self, host: Host, directory: Path) -> subprocess.Popen[bytes]:
        """Covers the directory with a FUSE mount that nobody serves, until the process's input is closed."""
        if not Path("/dev/fuse").exists():
            self.skipTest("this kernel has no FUSE")
        script = (f"exec 3<>/dev/fuse; mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other hung {directory}; "
                  f"echo; cat; umount -l -c {directory}")
        holder = self.enterContext(subprocess.Popen([*host.enter, "sh", "-ec", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert holder.stdout and holder.stdout.readline(), "the mount failed"
        return holder

    def test_a_hung_mount_holds_up_only_the_jobs_that_need_it_there(self) -> None:
        user, other = self.user(), self.user()
        holder = self.hang(self.nodes["n1"], user.directory)
        bound = user.submit('executable = /bin/pwd\noutput = bound\nrequirements = Machine == "n1"\nqueue')
        user.gangway("wait", user.submit("executable = /bin/pwd\noutput = free$(Process)\nqueue 6"))
        self.assertEqual({user.read(f"free{proc}") for proc in range(6)}, {f"{user.directory}\n"})
        self.assertEqual(self.where(other, "n1"), "in place")
        self.assertIn("does not answer", user.gangway("why", bound).stdout)
        self.assertEqual((user.job(bound)["JobStatus"], user.job(bound)["JobRunCount"]), (IDLE, 0))
        self.restart(self.nodes["n1"], "agent")
        holder.communicate()
        self.restart(self.nodes["n1"], "agent")
        user.gangway("wait", bound)
        self.assertEqual(user.read("bound"), f"{user.directory}\n")

    def test_a_job_that_waits_for_an_answer_can_be_changed_and_runs_once(self) -> None:
        user = self.user()
        user.write("job", "#!/bin/sh\necho ran >> runs\n")
        holder = self.hang(self.nodes["n2"], user.directory)
        text = 'executable = job\nrequirements = Machine == "n2"\nqueue'
        user.gangway("rm", user.submit(text))
        job = user.submit(text)
        for change in ["hold", job], ["release", job], ["edit", job, "JobPrio=1"]:
            user.gangway(*change)
        self.manager.root.gangway("admin", "reload")
        self.assertEqual(user.job(job)["JobRunCount"], 0)
        holder.communicate()
        self.restart(self.nodes["n2"], "agent")
        user.gangway("wait", job)
        self.assertEqual(user.read("runs"), "ran\n")
        self.assertEqual([node["Cpus"] for node in user.json("status") if node["Machine"] == "n2"], [1])

    def test_jobs_that_wait_through_restarts_still_run_in_place(self) -> None:
        user = self.user()
        jobs = user.submit('executable = /bin/pwd\noutput = pwd$(Process)\nrequirements = Machine == "late"\nqueue 3')
        self.restart(self.manager, "negotiator")
        self.restart(self.manager, "agent")
        self.addCleanup(self.network.join("late", "--cpus", 1).root.gangway, "pool", "stop")
        user.gangway("wait", jobs)
        self.assertEqual({user.read(f"pwd{proc}") for proc in range(3)}, {f"{user.directory}\n"})

    def test_the_next_agent_removes_a_marker_that_was_left(self) -> None:
        user, name = self.user(), ".gangway-marker-0123456789abcdef"
        marker = user.write(name, "")
        self.assertEqual(self.where(user, "n2"), "in place")
        (next(self.manager.root.home.glob("agents/*/markers")) / name).write_text(f"alice\n{user.directory}")
        self.restart(self.manager, "agent")
        wait_for(lambda: not marker.exists(), "the marker to go")


if __name__ == "__main__":
    unittest.main()
