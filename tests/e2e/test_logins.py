"""The PAM rule, under a real sshd. Its settings and PAM's exist only in the node's namespaces."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from hosts import DRIVE, HOME, PROGRAMS, HostsTest, Login
from mpi_programs import needed
from pool import BUILD, ROOT, RUNNING, wait_for

SSHD_CONFIG = f"""
HostKey {DRIVE}/host-key
AuthorizedKeysFile {DRIVE}/key.pub
StrictModes no
UsePAM yes
PidFile none
"""


def documented_rules() -> str:
    lines = re.findall(r"^(?:account|session) .*(?:gangway-pam|pam_succeed_if).*\n", (ROOT / "docs/nodes.md").read_text(), re.M)
    assert len(lines) == 4, lines
    return "".join(lines).replace("/usr/lib/gangway/bin/gangway-pam", f"{PROGRAMS}/bin/gangway-pam {HOME}")


class Logins(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        needed("ssh")
        # Unpacked packages have their /usr/bin on the PATH.
        folders = [*os.environ["PATH"].split(":"), f"{BUILD}/tools/usr/bin"]
        if not (sshd := shutil.which("sshd", path=":".join(f"{folder}/../sbin" for folder in folders))):
            raise unittest.SkipTest("needs sshd")
        network = cls.class_network(shared_home=True)
        cls.manager = network.manager()
        cls.node = network.join("n1", "--cpus", 2, host_config="isolation.cgroups = true")
        cls.alice, cls.bob, cls.carol = (cls.manager.user(name) for name in ["alice", "bob", "carol"])

        drive = network.scratch / "drive"
        shutil.copy(sshd, drive)
        for library in Path(sshd).parent.parent.glob("lib/*/libwrap.so.0"):
            shutil.copy(library, drive)
        if "\nsshd:" not in (network.scratch / "passwd").read_text():
            network.share("passwd", "sshd:x:61020:65534::/run/sshd:/usr/sbin/nologin\n")
        network.share("group", "gangway-admins:x:61101:carol\n")
        for name in "host-key", "key":
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", drive / name], check=True)
        (drive / "sshd_config").write_text(SSHD_CONFIG)
        (drive / "pam.d").mkdir()
        (drive / "pam.d/sshd").write_text("auth required pam_permit.so\naccount required pam_permit.so\n"
                                          "session required pam_permit.so\n" + documented_rules())
        for user in "alice", "bob", "carol", "root":
            cls.manager.script(f"install -o {user} -m 600 {DRIVE}/key /home/{user}/key")
        cls.node.script(f"mount --bind {DRIVE}/pam.d /etc/pam.d; mount -t tmpfs -o mode=755 none /run; mkdir /run/sshd")
        server = subprocess.Popen([*cls.node.enter, "env", f"LD_LIBRARY_PATH={DRIVE}", f"{DRIVE}/sshd", "-D", "-f",
                                   f"{DRIVE}/sshd_config", "-E", f"{DRIVE}/sshd.log", "-o", f"ListenAddress={cls.node.address}"])
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.terminate)
        wait_for(lambda: ":22" in cls.node.script("ss -ltn"), "sshd to listen")

    @staticmethod
    def ssh(user: Login, command: str) -> list[str]:
        return ["ssh", "-F", "none", "-i", f"/home/{user.name}/key", "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=no",
                "-o", "UserKnownHostsFile=/dev/null", "n1", command]

    def start_job(self) -> int:
        (self.alice.work / "cgroups").unlink(missing_ok=True)
        self.alice.write("job", "#!/bin/sh\ncat /proc/self/cgroup >new; mv new cgroups; exec sleep 600")
        job = self.alice.submit("executable = job\nqueue")
        self.addCleanup(self.alice.empty)
        wait_for((self.alice.work / "cgroups").exists, "the job to start")
        return job

    def test_only_a_user_with_a_job_gets_in(self):
        self.assertIn("alice has no job on n1", self.alice.run(*self.ssh(self.alice, "true"), status=255).stderr)
        self.start_job()
        self.assertEqual(self.alice.run(*self.ssh(self.alice, "hostname")).stdout, "n1\n")
        self.assertIn("bob has no job on n1", self.bob.run(*self.ssh(self.bob, "true"), status=255).stderr)

    def test_root_and_admins_need_none(self):
        for user in self.manager.root, self.carol:
            self.assertNotIn("gangway-n1", user.run(*self.ssh(user, "cat /proc/self/cgroup")).stdout)

    def test_the_login_is_in_the_jobs_cgroup_and_ends_with_it(self):
        node, = self.alice.json("status")
        if node["Isolation"] == "none":
            self.skipTest(node["IsolationNote"])
        job = self.start_job()
        self.assertIn("gangway-n1", self.alice.read("cgroups"))
        self.assertEqual(self.alice.run(*self.ssh(self.alice, "cat /proc/self/cgroup")).stdout, self.alice.read("cgroups"))

        def sleepers() -> int:
            return list(self.node.processes().values()).count("sleep 601 ")
        login = subprocess.Popen(self.alice.words(*self.ssh(self.alice, "setsid sleep 601 & exec sleep 601")),
                                 stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(login.wait)
        self.addCleanup(login.kill)
        wait_for(lambda: sleepers() == 2, "the login to run")
        self.assertEqual(self.alice.job(job)["JobStatus"], RUNNING)
        self.alice.gangway("rm", job)
        wait_for(lambda: login.poll() is not None and sleepers() == 0, "the login to end")
        self.assertEqual(self.bob.gangway("run", "id", "-un").stdout, "bob\n")


if __name__ == "__main__":
    unittest.main()
