"""Two managers of a real pool, with etcd on a host of its own."""

import base64
import os
import shutil
import unittest

from etcd_host import ETCD_TABLE, ask_etcd, etcd_on
from hosts import DRIVE, HostsTest
from leaders import leader, linger, needs_etcd
from pool import COMPLETED, PATIENCE, PoolTest, wait_for


def leads(host):
    return any(daemon["leader"] for daemon in host.root.json("pool", "status"))


@needs_etcd
class Managers(HostsTest):
    def test_a_leader_that_is_cut_off_from_etcd_hands_its_nodes_over(self):
        network = self.new_network()
        store = network.host("store")
        self.enterContext(etcd_on(store))
        first = network.manager()
        network.join("n1", "--cpus", 2)
        alice = first.user("alice", DRIVE)
        running = linger(alice, "job", "should_transfer_files = NO")

        first.root.gangway("pool", "stop")
        second = network.host("second")
        second.root.write("token", first.root.gangway("pool", "token", "--manager").stdout)
        for host in first, second:
            if host is second:
                host.root.gangway("pool", "join", first.address, "--token-file", "token", "--manager", "--user", "gangway")
            with open(host.root.home / "host.toml", "a") as settings:
                settings.write(ETCD_TABLE)
            host.root.gangway("pool", "start")
            wait_for(lambda: leads(first) and alice.json("status")[0]["State"] != "Absent", "the first manager to lead")
        waiting = alice.spawn("wait", running)
        queued = alice.submit("executable = /bin/true\nrequest_cpus = 3\nqueue")

        first.cut_from(store)
        wait_for(lambda: leads(second) and not leads(first), "the second manager to take over")
        self.assertEqual(alice.json("why", queued)["waiting_since"], alice.job(queued)["QDate"])
        alice.write("job", "")
        self.assertEqual(waiting.wait(PATIENCE), 0)
        self.assertEqual(alice.gangway("run", "hostname").stdout, "n1\n")

        first.heal()
        second.crash()
        wait_for(lambda: leads(first), "the first manager to lead again")
        self.assertEqual(alice.wait_status(running, COMPLETED)["NumJobStarts"], 1)
        self.assertEqual(len(alice.json("history")), 2)

        # The second manager is lost for good, with the authority's key.
        running = linger(alice, "later")
        self.assertIn("Replaced the pool's authority", first.root.gangway("admin", "revoke", "second").stdout)
        second.root.gangway("pool", "start", status=None)
        first.root.gangway("pool", "stop")
        log = second.root.home / "negotiator/negotiator.log"
        wait_for(lambda: "this one cannot" in log.read_text(), "the revoked manager to stand back")
        self.assertFalse(leads(second))

        # Or it turns up again.
        first.root.gangway("pool", "start")
        second.root.gangway("pool", "join", first.address, "--manager", "--token-file", "-",
                            input=first.root.gangway("pool", "token", "--manager").stdout)
        told = network.hosts["n1"].root.home / "agents/n1/settings.json"
        wait_for(lambda: second.address in told.read_text(), "the node to hear of the second manager again")
        first.crash()
        wait_for(lambda: leads(second), "the second manager to lead with the new authority")
        second.root.gangway("pool", "start")
        alice.write("later", "")
        self.assertEqual(second.user("alice").wait_status(running, COMPLETED)["NumJobStarts"], 1)

    def test_a_member_that_is_set_up_wrongly_is_named_and_a_shared_one_keeps_its_revisions(self):
        network = self.new_network()
        store = network.host("store")
        admin = network.manager().root
        admin.gangway("admin", "backup", "saved")
        admin.gangway("pool", "stop")
        with open(admin.home / "host.toml", "a") as settings:
            settings.write(ETCD_TABLE)
        for options, usage, remedy in ((["--enable-grpc-gateway=false"], "serverAuth,clientAuth", "--enable-grpc-gateway"),
                                       ([], "serverAuth", "clientAuth")):
            with etcd_on(store, *options, usage=usage):
                said = admin.gangway("admin", "backup", "again").stderr
                self.assertIn(remedy, said)
                self.assertNotIn("half of its members", said)

        with etcd_on(store):
            key = base64.b64encode(b"/registry/pod").decode()
            old = ask_etcd(store, "kv/put", {"key": key, "value": "b2xk"})["header"]["revision"]
            ask_etcd(store, "kv/put", {"key": key, "value": "bmV3"})
            # A restore trims what it replaces.
            admin.gangway("admin", "restore", "saved")
            self.assertEqual(ask_etcd(store, "kv/range", {"key": key, "revision": old})["kvs"][0]["value"], "b2xk")
            with open(admin.home / "host.toml", "a") as settings:
                settings.write("compact = true\n")
            admin.gangway("admin", "restore", "saved")
            self.assertIsNone(ask_etcd(store, "kv/range", {"key": key, "revision": old}))


@needs_etcd
class Releases(PoolTest):
    def test_a_local_pool_gives_etcd_only_flags_that_it_has(self):
        pool = self.new_pool("--cpus", "1", "--ha", start=False)
        pool.write("bin/etcd", f"""
            #!/bin/bash
            # As from release 3.7 on, which has no experimental flags.
            [ "$1" != --help ] || {{ {shutil.which("etcd")} --help 2>&1 | sed s/--experimental-/--/; exit; }}
            [[ "$*" != *--experimental-* ]] || exit 2
            exec {shutil.which("etcd")} "${{@/--peer-skip/--experimental-peer-skip}}"
            """)
        pool.env["PATH"] = f"{pool.work / 'bin'}:{os.environ['PATH']}"
        self.assertTrue(leader(pool.start()))


if __name__ == "__main__":
    unittest.main()
