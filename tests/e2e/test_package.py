"""Gangway as an admin gets it: installed, with the checkout and its build out of reach."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import private_systemd
from chaos_hosts import daemons, send
from hosts import DRIVE, PROGRAMS, HostsTest
from pool import BUILD, IDLE, PATIENCE, ROOT, Pool, wait_for

INSTALL = f"dpkg --install {DRIVE}/gangway.deb"


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run(["cmake", "--install", BUILD, "--prefix", scratch / "first"], check=True, stdout=subprocess.DEVNULL)
        cls.prefix = (scratch / "first").rename(scratch / "moved here")
        cls.pool = Pool("--nodes", 2, "--cpus", 1)
        cls.pool.programs = cls.prefix / "bin"
        cls.pool.env["PATH"] = f"{cls.pool.programs}:{os.environ['PATH']}"
        cls.enterClassContext(cls.pool)

    def test_runs_mpi_and_the_condor_commands_from_wherever_it_lies(self):
        self.assertEqual(self.pool.gangway("run", "-N", 2, BUILD / "examples/hello/hello").stdout.count(" of 2"), 2)
        self.assertEqual(self.pool.gangway("run", "sh", "-c", "condor_chirp get_job_attr RequestCpus").stdout, "1\n")
        self.assertIn("node02", self.pool.run(self.prefix / "lib/gangway/compat/condor_status").stdout)
        self.assertFalse([command for command in self.pool.processes().values() if str(BUILD / "bin") in command])

    def test_each_command_has_a_man_page_that_formats_without_warnings(self):
        pages = {path.name.partition(".")[0]: path for path in self.prefix.glob("share/man/*/*")}
        self.assertLessEqual({"gangway", "gangway-run", "gangway-pool-join", "gangway-admin-backup", "gangway-agent"}, set(pages))
        for name, path in pages.items():
            shown = self.pool.run("man", "--warnings", "--local-file", path, env={"MANWIDTH": "120", "LC_ALL": "C.UTF-8"})
            self.assertEqual(shown.stderr, "", name)
            if name == "gangway-run":
                self.assertRegex(shown.stdout, r"-N, --nodes COUNT\s+run on this many nodes")

    def complete(self, *words):
        return self.pool.run("bash", "-c", 'source "$0"; COMP_WORDS=(gangway "$@"); COMP_CWORD=$#; _gangway; echo "${COMPREPLY[@]}"',
                             self.prefix / "share/bash-completion/completions/gangway", *words).stdout.split()

    def test_completes_commands_options_nodes_and_jobs(self):
        self.assertEqual(self.complete("su"), ["submit"])
        self.assertEqual(self.complete("pool", "sta"), ["start", "status"])
        self.assertEqual(self.complete("run", "-N", "2", "--me"), ["--mem", "--memory"])
        self.assertEqual(self.complete("run", "--", "--me"), [])
        self.assertEqual(self.complete("drain", "no"), ["node01", "node02"])
        cluster = self.pool.submit("executable = /bin/true\nhold = true\nqueue 3")
        self.assertEqual(self.complete("release", ""), [str(cluster)])


class Package(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if not shutil.which("dpkg-shlibdeps"):
            raise unittest.SkipTest("making a .deb needs dpkg-dev")
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder], check=True, capture_output=True)
        cls.package = next(folder.glob("*.deb"))

    def setUp(self):
        network = self.new_network()
        shutil.copy(self.package, network.scratch / "drive" / "gangway.deb")
        self.manager, self.node = network.host("manager"), network.host("n1")
        for host in self.manager, self.node:
            # What the package changes goes to memory, and this build's programs are out of sight.
            host.script(f"""
                for top in usr etc var; do
                  mkdir -p /mnt/changes/$top /mnt/changes/$top.work
                  mount -t overlay -o lowerdir=/$top,upperdir=/mnt/changes/$top,workdir=/mnt/changes/$top.work none /$top
                done
                mount -t tmpfs none /run
                umount {PROGRAMS}
                for gone in '{ROOT}' '{BUILD}'; do [ ! -d "$gone" ] || mount -t tmpfs none "$gone"; done
                echo '{self.manager.address} manager' >>/etc/hosts
                groupadd --gid 61001 alice
                useradd --uid 61001 --gid 61001 alice
                rm -f /var/lib/man-db/auto-update /usr/sbin/policy-rc.d
                {INSTALL}""")
            host.root.programs = Path("/usr/bin")
            del host.root.env["GANGWAY_HOME"]
        self.alice = self.manager.user("alice")
        self.alice.programs, self.alice.env = Path("/usr/bin"), self.manager.root.env | {"HOME": "/home/alice"}

    def make_pool(self):
        self.manager.root.gangway("pool", "init")
        self.node.root.write("token", self.manager.path("/var/lib/gangway/join-token").read_text())
        self.node.root.gangway("pool", "join", "manager", "--token-file", "token", "--cpus", 2)
        self.assertIn("gangway-negotia", self.manager.root.run("ps", "--user", "gangway").stdout)

    @contextlib.contextmanager
    def job_that_survives(self):
        self.alice.write("wait.sh", "#!/bin/sh\necho >>/var/tmp/starts\nuntil [ -e /var/tmp/go ]; do sleep 0.1; done\nexit 7\n")
        job = self.alice.spawn("run", "./wait.sh")
        wait_for(self.node.path("/var/tmp/starts").exists, "the job to start")
        yield
        self.node.path("/var/tmp/go").touch()
        self.assertEqual(job.wait(PATIENCE), 7)
        self.assertEqual(self.node.path("/var/tmp/starts").read_text(), "\n")

    def test_runs_mpi_and_keeps_the_queue_on_removal(self):
        depends = self.manager.script("dpkg-query --show --showformat '${Depends}' gangway")
        self.assertLessEqual({"libpmix2", "libhwloc15", "libssl3", "libsqlite3-0"}, set(re.findall(r"[\w.+-]+", depends)))
        self.make_pool()
        self.alice.run("sh", "-c", "cp /usr/share/doc/gangway/examples/hello/hello.* . && mpicc.openmpi hello.c -o hello")
        self.assertEqual(self.alice.gangway("run", "-n", 2, "./hello").stdout.count(" of 2 on n1"), 2)

        for host in self.node, self.manager:
            said = host.script("dpkg --purge gangway")
            wait_for(lambda: not host.processes(), "the daemons to end")
        self.assertIn("is kept", said)
        self.assertTrue(self.manager.path("/var/lib/gangway/negotiator/queue.db").exists())

    def test_refuses_to_upgrade_a_node_whose_jobs_it_could_not_keep(self):
        self.make_pool()
        link = self.node.path("/var/lib/gangway/agents/n1/keeper.link")
        with self.job_that_survives():
            self.node.script(INSTALL)
            # A keeper of the previous release leaves no such file.
            link.unlink()
            self.assertIn('"gangway drain n1"', self.node.root.run("sh", "-c", INSTALL, status=1).stderr)
            self.assertEqual(self.node.script("dpkg-query --show --showformat '${Status}' gangway"), "install ok installed")
            self.manager.script(INSTALL)
        self.node.script(INSTALL)

    def test_an_admin_is_told_that_a_trial_pool_hides_the_real_one(self):
        root = self.manager.root
        root.run("mkdir", "-p", ".gangway/agents")
        self.assertIn("still go to the local pool in /home/root/.gangway", root.gangway("pool", "init", "--no-start").stderr)

    def make_pool_under_systemd(self):
        if reason := private_systemd.why_not():
            self.skipTest(reason)
        for host in self.manager, self.node:
            self.enterContext(private_systemd.running_on(host))
        self.make_pool()

    def test_a_restart_of_the_agents_unit_leaves_jobs_running_and_a_stop_or_a_shutdown_ends_them(self):
        self.make_pool_under_systemd()
        root = self.node.root
        with self.job_that_survives():
            keeper = daemons(self.node, "gangway-keeper")
            for verb in "restart", "try-restart":
                agent = daemons(self.node, "gangway-agent")
                root.run("systemctl", verb, "gangway-agent")
                self.assertNotIn(daemons(self.node, "gangway-agent"), ([], agent))
                self.assertEqual(daemons(self.node, "gangway-keeper"), keeper)

        # It takes a while to save its work, which it could not if systemd signalled the keeper too.
        self.alice.write("save.sh", """
            #!/bin/sh
            trap 'sleep 0.5; echo saved >>/var/tmp/story; exit' TERM
            echo started >>/var/tmp/story
            while :; do sleep 0.1; done""")
        root.gangway("pool", "stop")
        self.alice.submit("executable = save.sh\nqueue")
        story = self.node.path("/var/tmp/story")

        def ends_it(command):
            story.write_text("")
            story.chmod(0o666)
            # systemd refuses a sixth start within ten seconds.
            root.run("systemctl", "reset-failed")
            root.gangway("pool", "start")
            wait_for(lambda: story.read_text() == "started\n", "the job to start")
            self.node.script(command)
            wait_for(lambda: not daemons(self.node, "gangway-sweeper") + daemons(self.node, "save.sh"), "the job to end")
            self.assertEqual(story.read_text(), "started\nsaved\n")
            wait_for(lambda: self.alice.json("q")[0]["JobStatus"] == IDLE, "the job to be requeued")

        ends_it("systemctl stop gangway-agent")
        ends_it("gangway pool stop")
        ends_it("systemctl start shutdown.target")

        # Without an agent to do it.
        root.gangway("pool", "start")
        wait_for(lambda: daemons(self.node, "save.sh"), "the job to start")
        send(daemons(self.node, "gangway-agent"), signal.SIGKILL)
        root.run("systemctl", "stop", "gangway-agent")
        wait_for(lambda: not daemons(self.node, "gangway-sweeper") + daemons(self.node, "save.sh"), "the job to end")
        self.manager.root.gangway("pool", "stop")

    def test_a_head_node_that_computes_comes_back_at_boot(self):
        if reason := private_systemd.why_not():
            self.skipTest(reason)
        with private_systemd.running_on(self.manager):
            self.manager.root.gangway("pool", "init", "--compute", "--cpus", 1, "--no-start")
            # As a boot does. The private systemd hears of another user's unit only once it is up.
            self.manager.root.run("systemctl", "start", "default.target")
            self.assertEqual(self.alice.gangway("run", "hostname").stdout, "manager\n")
            self.manager.root.gangway("pool", "stop")
            self.assertEqual({daemon["pid"] for daemon in self.manager.root.json("pool", "status")}, {None})
            self.manager.root.gangway("pool", "start")
            for unit in "negotiator", "agent", "submit":
                self.manager.root.run("systemctl", "is-active", f"gangway-{unit}")

    def test_systemd_runs_the_daemons_and_an_upgrade_disturbs_no_job(self):
        self.make_pool_under_systemd()

        def pid(host, role):
            return next(daemon["pid"] for daemon in host.root.json("pool", "status") if daemon["role"] == role)

        def await_next(host, role, after):
            return wait_for(lambda: (now := pid(host, role)) != after and now, f"another {role}")

        self.assertIn("gangway-agent.service", Path(f"/proc/{pid(self.node, 'agent')}/cgroup").read_text())
        with self.job_that_survives():
            for host, role in (self.node, "agent"), (self.manager, "negotiator"):
                old = pid(host, role)
                host.script(INSTALL)
                upgraded = await_next(host, role, old)
                os.kill(upgraded, signal.SIGKILL)
                await_next(host, role, upgraded)

        agent = pid(self.node, "agent")
        self.node.script("echo 'colour = 1' >>/var/lib/gangway/host.toml")
        self.node.root.run("systemctl", "reload", "gangway-agent", status=1)
        self.assertIn(agent, self.node.processes())
        self.node.root.gangway("pool", "stop")
        self.node.root.run("systemctl", "is-active", "gangway-agent", status=3)
        self.node.root.run("systemctl", "start", "gangway-agent", status=1)
        self.manager.root.gangway("pool", "stop")


if __name__ == "__main__":
    unittest.main()
