"""What an admin meets over the years: a head node that computes, reimaged nodes, a new authority, a wrong clock."""

import glob
import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from hosts import DRIVE, HOME, PROGRAMS, Host, HostsTest, Login
from leaders import linger
from pool import COMPLETED, PATIENCE, PoolTest, wait_for
from portal_tls import CERTIFICATE, KEY, certify

FAKETIME = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
RING = PROGRAMS / "examples/ring/ring"
TRUE = "executable = /bin/true\nqueue"


def hosts_of(manager: Host) -> dict[str, dict]:
    return {host["name"]: host for host in manager.root.json("admin", "hosts")}


def reimage(host: Host) -> None:
    host.crash()
    host.script(f"find {HOME} -mindepth 1 -delete")


def false_clock(offset: Path) -> dict[str, str]:
    """For daemons whose calendar is off by what that file says."""
    return {"LD_PRELOAD": FAKETIME[0], "FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0", "NO_FAKE_STAT": "1",
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}


class SmallCluster(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network()
        cls.head = cls.network.manager("--compute", "--cpus", 1, name="head")
        cls.node = cls.network.join("n1", "--cpus", 1)
        cls.alice = cls.head.user("alice")

    def token(self, *options: object) -> str:
        return self.head.root.gangway("pool", "token", *options).stdout

    def test_the_head_node_computes_under_its_own_name(self) -> None:
        self.assertEqual(sorted(self.alice.gangway("run", "-N", 2, "hostname").stdout.split()), ["head", "n1"])
        self.assertIn(": ok", self.alice.gangway("run", "-N", 2, RING).stdout)
        job = self.alice.submit('executable = /bin/id\narguments = -un\noutput = who\nrequirements = Machine == "head"\nqueue', "--wait")
        self.assertEqual((self.alice.read("who"), self.alice.job(job)["SubmitHost"]), ("alice\n", "head"))
        self.assertEqual([name for name in hosts_of(self.head) if "head" in name], ["head"])
        local = linger(self.alice, "local", "universe = local")
        self.addCleanup(self.alice.gangway, "rm", local)
        self.head.root.gangway("pool", "stop")
        self.assertEqual(self.head.processes(), {})
        self.head.root.gangway("pool", "start")
        self.assertEqual(len(self.alice.gangway("run", "-N", 2, "hostname").stdout.split()), 2)

    def test_a_reimaged_node_rejoins_and_no_other_host_can_with_its_token(self) -> None:
        token = self.token("--name", "N[1-2]")
        join = ["pool", "join", self.head.address, "--token-file", "-", "--cpus", 1]
        other = self.network.host("other").root
        self.assertIn(f"by the host at {self.node.address}", other.refusal(*join, "--name", "n1", input=token))
        self.assertIn("only for n[1-2]", other.refusal(*join, input=token))
        reimage(self.node)
        self.assertIn("gangway pool token --name n1", self.node.root.refusal(*join, input=self.token()))
        self.assertIn("only for n2", self.node.root.refusal(*join, input=self.token("--name", "n2")))
        for _ in range(2):
            reimage(self.node)
            self.node.root.gangway(*join, input=token)
            self.assertIn(": ok", self.alice.gangway("run", "-N", 2, RING).stdout)

        self.head.root.gangway("admin", "revoke", "n1")
        for _ in range(2):
            reimage(self.node)
            self.assertIn("revoked after this token was made", self.node.root.refusal(*join, input=token))
            self.node.root.gangway(*join, input=self.token("--name", "n1"))

    def test_revoking_a_submit_host_ends_the_portal_sessions_that_it_vouched_for(self) -> None:
        def ask(link: str, target: str, *options: str) -> str:
            return self.alice.run("curl", "--silent", "--cacert", CERTIFICATE, *options, link.partition("/#")[0] + target).stdout

        def link_of(user: Login) -> str:
            return user.api("POST", "/v1/portal/links", {})[1]["url"]

        def sign_in(link: str) -> dict:
            return json.loads(ask(link, "/portal/session", "--data-binary", link.partition("sign-in=")[2]))

        def visitor(link: str, session: str) -> str | None:
            return json.loads(ask(link, "/portal/session", "--header", f"Authorization: Bearer {session}")).get("user")

        # On the manager's own port, since a revoked host passes nothing on anyway.
        certify(self.head, f"IP:{self.head.address}")
        self.head.root.gangway("portal", "--listen", "0.0.0.0:8443", "--tls-cert", CERTIFICATE, "--tls-key", KEY)
        bob = self.network.join("login", "--submit-only").user("bob")
        links = [link_of(self.alice), link_of(bob)]
        unused = link_of(bob)
        sessions = [sign_in(link)["session"] for link in links]
        self.assertEqual(list(map(visitor, links, sessions)), ["alice", "bob"])
        self.head.root.gangway("admin", "revoke", "login")
        self.assertEqual(list(map(visitor, links, sessions)), ["alice", None])
        self.assertNotIn("session", sign_in(unused))

    def test_a_misspelt_node_under_a_switch_is_named(self) -> None:
        settings = self.head.root.home / "pool.toml"
        self.addCleanup(self.head.root.gangway, "admin", "reload")
        self.addCleanup(settings.write_text, settings.read_text())
        settings.write_text('[switches]\nleaf.nodes = "haed, n1"\n')
        for verb in "reload", "hosts":
            self.assertRegex(self.head.root.gangway("admin", verb).stderr, r'\[switches\] leaf names haed,.*did you mean "head"')
        settings.write_text('[switches]\nleaf.nodes = "head, n1"\n')
        self.assertEqual(self.head.root.gangway("admin", "reload").stderr, "")


class NewAuthority(HostsTest):
    def test_it_is_replaced_under_running_jobs_and_the_old_key_then_opens_nothing(self) -> None:
        network = self.new_network()
        manager = network.manager("--compute", "--cpus", 1)
        admin = manager.root
        network.join("n1", "--cpus", 1)
        away = network.join("away", "--cpus", 1)
        away.root.gangway("pool", "stop")
        alice = network.join("login", "--submit-only").user("alice")
        old_token = admin.gangway("pool", "token").stdout
        admin.gangway("admin", "backup", DRIVE / "old")
        gate = alice.host.user("alice", DRIVE)
        alice.write("gated", f"#!/bin/sh\necho >>{DRIVE}/starts\nuntil [ -e {DRIVE}/gate ]; do sleep 0.1; done\nexec {RING}\n")
        running = alice.spawn("run", "-N", 2, "./gated", stdin=subprocess.DEVNULL)
        wait_for(lambda: gate.read("starts") == "\n\n", "the gang to start")

        self.assertIn("admin", alice.refusal("admin", "replace-authority"))
        for _ in range(2):
            self.assertIn("until they next connect: away.", admin.gangway("admin", "replace-authority").stdout)
        self.assertEqual([name for name, host in hosts_of(manager).items() if host["former_authority"]], ["away"])
        gate.write("gate", "")
        self.assertIn(": ok", running.communicate(timeout=PATIENCE)[0])
        self.assertEqual((running.returncode, gate.read("starts")), (0, "\n\n"))

        # A host with the old backup has the old authority, and a token of it.
        former = network.host("former")
        self.assertIn("older than the pool's authority",
                      former.root.refusal("pool", "join", "manager", "--token-file", "-", input=old_token))
        former.root.gangway("admin", "restore", DRIVE / "old")
        identity = (away.root.home / "agents/away/identity.pem").read_text()
        subject = away.root.run("openssl", "x509", "-noout", "-subject", "-nameopt", "compat", input=identity).stdout
        authority = HOME / "negotiator/authority.pem"
        former.root.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                        subject.strip().removeprefix("subject="), "-addext", "basicConstraints=CA:FALSE", "-CA", authority,
                        "-keyout", "key", "-out", "certificate")
        (away.root.home / "agents/away/identity.pem").write_text(
            former.root.read("key") + former.root.read("certificate") + identity[identity.rindex("-----BEGIN"):])
        self.assertIn("this host's key was not known", away.root.refusal("pool", "start"))

        (away.root.home / "agents/away/identity.pem").write_text(identity)
        away.root.gangway("pool", "start")
        present = (admin.home / "negotiator/authority.pem").read_text()
        admin.gangway("admin", "restore", DRIVE / "old")
        self.assertEqual((admin.home / "negotiator/authority.pem").read_text(), present)
        self.assertIn(": ok", alice.gangway("run", "-N", 3, RING).stdout)
        self.assertFalse([name for name, host in hosts_of(manager).items() if host["former_authority"]])


@unittest.skipUnless(FAKETIME, "needs libfaketime")
class WrongClock(HostsTest):
    def test_a_manager_that_boots_decades_ahead_goes_by_its_nodes_time(self) -> None:
        network = self.new_network()
        manager = network.manager()
        node = network.join("n1", "--cpus", 2)
        alice = manager.user("alice")
        ended = alice.submit(TRUE, "--wait")
        shared = manager.user("alice", DRIVE)
        running = linger(shared, "job")
        offset = shared.write("offset", "+40y")
        clock = false_clock(DRIVE / "offset")

        def check() -> None:
            job = alice.submit("executable = /bin/hostname\noutput = where\nqueue", "--wait")
            self.assertEqual(alice.read("where"), "n1\n")
            self.assertLess(alice.job(job)["QDate"] - alice.job(ended)["QDate"], 3600)

        manager.root.gangway("pool", "stop")
        manager.root.gangway("pool", "start", env=clock)
        check()
        self.assertIn("the manager's clock says", manager.root.gangway("admin", "hosts").stderr)

        # As after a power cut, when the manager is up before any node.
        node.cut()
        manager.root.gangway("pool", "stop")
        manager.root.gangway("pool", "start", env=clock)
        self.assertIn("Until another host confirms it", manager.root.gangway("admin", "hosts").stderr)
        node.heal()
        wait_for(lambda: "the pool goes by" in manager.root.gangway("admin", "hosts", status=None).stderr, "the node's word")
        check()

        offset.write_text("+0")
        wait_for(lambda: manager.root.gangway("admin", "hosts").stderr == "", "the warning to go")
        shared.write("job", "")
        self.assertEqual(alice.wait_status(running, COMPLETED)["NumJobStarts"], 1)


@unittest.skipUnless(FAKETIME, "needs libfaketime")
class WrongClockAlone(PoolTest):
    def test_a_lone_host_doubts_a_leap_and_takes_up_the_correction(self) -> None:
        pool = self.new_pool("--cpus", "1")
        ended = pool.submit(TRUE, "--wait")
        pool.stop()
        offset = pool.write("offset", "+3y")
        pool.gangway("pool", "start", env=false_clock(offset))
        log = pool.home / "negotiator/negotiator.log"
        self.assertIn("the history is kept for longer", log.read_text())
        offset.write_text("+0")
        wait_for(lambda: log.read_text().count("started in epoch") == 3, "the negotiator to take up the corrected clock")
        later = pool.submit(TRUE, "--wait")
        self.assertLess(pool.job(later)["QDate"] - pool.job(ended)["QDate"], 3600)


class NetworkHome(HostsTest):
    def test_a_local_pool_in_a_home_on_a_network_maps_no_log_index(self) -> None:
        if not shutil.which("bindfs"):
            self.skipTest("bindfs is not installed")
        if not Path("/dev/fuse").exists():
            self.skipTest("needs FUSE")
        host = self.new_network().host("login")
        alice = host.user("alice")
        alice.env["GANGWAY_HOME"] = "/home/alice/.gangway"
        store = host.path("/home/alice/.gangway/negotiator")
        alice.gangway("pool", "start", "--cpus", 1)
        earlier = alice.submit(TRUE, "--wait")
        # Its last commits stay in the write-ahead log.
        host.crash()
        self.assertTrue((store / "queue.db-shm").exists())
        (store / "queue.db-shm").unlink()

        host.script("mkdir /mnt/disk; mount --bind /home /mnt/disk; mount -t tmpfs none /home; bindfs /mnt/disk /home")
        try:
            alice.gangway("pool", "start")
            later = alice.submit("executable = /bin/true\nqueue 20", "--wait")
            self.assertEqual({job["ClusterId"] for job in alice.json("history", earlier, later)}, {earlier, later})
            self.assertIn("21 in the history", alice.gangway("admin", "backup", "saved").stdout)
            self.assertEqual([path.name for path in store.iterdir() if re.search("-wal|-shm", path.name)], [])
        finally:
            alice.gangway("pool", "stop")
            host.script("umount --lazy /home")


if __name__ == "__main__":
    unittest.main()
