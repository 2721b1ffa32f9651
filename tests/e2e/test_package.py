"""Gangway as an admin gets it: installed, with the checkout and its build out of reach."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from hosts import PROGRAMS, HostsTest
from pool import BUILD, ROOT, Pool, wait_for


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
    def test_makes_a_pool_that_survives_an_upgrade_and_is_kept_on_removal(self):
        if not shutil.which("dpkg-shlibdeps"):
            self.skipTest("making a .deb needs dpkg-dev")
        network = self.new_network()
        subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", network.scratch / "drive"], check=True,
                       stdout=subprocess.DEVNULL)
        package = Path("/mnt/drive") / next(network.scratch.glob("drive/*.deb")).name
        hosts = manager, node = network.host("manager"), network.host("n1")
        for host in hosts:
            # What the package changes goes to memory, and this build's programs are out of sight.
            host.script(f"""
                for top in usr etc var; do
                  mkdir -p /mnt/changes/$top /mnt/changes/$top.work
                  mount -t overlay -o lowerdir=/$top,upperdir=/mnt/changes/$top,workdir=/mnt/changes/$top.work none /$top
                done
                mount -t tmpfs none /run
                umount {PROGRAMS}
                for gone in '{ROOT}' '{BUILD}'; do [ ! -d "$gone" ] || mount -t tmpfs none "$gone"; done
                printf '%s\\n' '{manager.address} manager' '{node.address} n1' >>/etc/hosts
                useradd --uid 61001 alice
                groupmod --gid 61001 alice
                rm -f /var/lib/man-db/auto-update
                dpkg --install {package}""")
            host.root.programs = Path("/usr/bin")
            del host.root.env["GANGWAY_HOME"]
        depends = manager.script("dpkg-query --show --showformat '${Depends}' gangway")
        self.assertLessEqual({"libpmix2", "libhwloc15", "libssl3", "libsqlite3-0"}, set(re.findall(r"[\w.+-]+", depends)))
        if shutil.which("systemd-analyze"):
            verdict = manager.root.run("systemd-analyze", "verify", "gangway-agent.service", "gangway-negotiator.service")
            self.assertNotIn("gangway", verdict.stderr)

        manager.root.gangway("pool", "init")
        node.root.write("token", manager.path("/var/lib/gangway/join-token").read_text())
        node.root.gangway("pool", "join", "manager", "--token-file", "token", "--cpus", 2)
        self.assertIn("gangway-negotia", manager.root.run("ps", "--user", "gangway").stdout)
        alice = manager.user("alice")
        alice.programs, alice.env = manager.root.programs, manager.root.env | {"HOME": "/home/alice"}
        alice.run("sh", "-c", "cp /usr/share/doc/gangway/examples/hello/hello.* . && mpicc.openmpi hello.c -o hello")
        self.assertEqual(alice.gangway("run", "-n", 2, "./hello").stdout.count(" of 2 on n1"), 2)

        alice.write("wait.sh", "#!/bin/sh\ntouch /tmp/started\nuntil [ -e /tmp/go ]; do sleep 0.1; done\nexit 7\n")
        job = alice.spawn("run", "./wait.sh")
        wait_for(node.path("/tmp/started").exists, "the job to start")
        node.script(f"dpkg --install {package}")
        node.path("/tmp/go").touch()
        self.assertEqual(job.wait(), 7)

        for host in node, manager:
            said = host.script("dpkg --purge gangway")
            wait_for(lambda: not host.processes(), "the daemons to end")
        self.assertIn("is kept", said)
        self.assertTrue(manager.path("/var/lib/gangway/negotiator/queue.db").exists())


if __name__ == "__main__":
    unittest.main()
