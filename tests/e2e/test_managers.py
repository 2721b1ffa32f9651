"""Two managers of a real pool, with etcd on a host of its own."""

import subprocess
import unittest

from hosts import DRIVE, HostsTest
from leaders import linger, needs_etcd
from pool import COMPLETED, PATIENCE, wait_for

PEM = DRIVE / "etcd.pem"
TABLE = f"""
[etcd]
endpoints = ["https://store:2379"]
authority = "{PEM}"
certificate = "{PEM}"
key = "{DRIVE}/etcd.key"
"""


def leads(host):
    return any(daemon["leader"] for daemon in host.root.json("pool", "status"))


@needs_etcd
class Managers(HostsTest):
    def start_etcd(self, host):
        host.script("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=test "
                    f"-addext subjectAltName=DNS:store,IP:127.0.0.1 -out {PEM} -keyout {DRIVE}/etcd.key; chmod a+r {DRIVE}/etcd.*")
        etcd = subprocess.Popen(
            host.root.words("etcd", "--data-dir", "/tmp/etcd", "--listen-client-urls", "https://0.0.0.0:2379",
                            "--advertise-client-urls", "https://store:2379", "--client-cert-auth", "--trusted-ca-file", PEM,
                            "--cert-file", PEM, "--key-file", DRIVE / "etcd.key"), stderr=subprocess.DEVNULL)
        self.addCleanup(etcd.wait)
        self.addCleanup(etcd.kill)

    def test_a_leader_that_is_cut_off_from_etcd_hands_its_nodes_over(self):
        network = self.new_network()
        store = network.host("store")
        self.start_etcd(store)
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
                settings.write(TABLE)
            host.root.gangway("pool", "start")
            wait_for(lambda: leads(first) and alice.json("status")[0]["State"] != "Absent", "the first manager to lead")
        waiting = alice.spawn("wait", running)

        first.cut_from(store)
        wait_for(lambda: leads(second) and not leads(first), "the second manager to take over")
        alice.write("job", "")
        self.assertEqual(waiting.wait(PATIENCE), 0)
        self.assertEqual(alice.gangway("run", "hostname").stdout, "n1\n")

        first.heal()
        second.crash()
        wait_for(lambda: leads(first), "the first manager to lead again")
        self.assertEqual(alice.wait_status(running, COMPLETED)["NumJobStarts"], 1)
        self.assertEqual(len(alice.json("history")), 2)


if __name__ == "__main__":
    unittest.main()
