"""Two managers of a real pool, with etcd on a host of its own."""

import unittest

from etcd_host import ETCD_TABLE, etcd_on
from hosts import DRIVE, HostsTest
from leaders import linger, needs_etcd
from pool import COMPLETED, PATIENCE, wait_for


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


if __name__ == "__main__":
    unittest.main()
