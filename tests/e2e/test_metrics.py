"""What a real Prometheus sees of a joined pool, also across a restart and a failover."""

import contextlib
import json
import shutil
import subprocess
import unittest
from collections.abc import Iterator

from etcd_host import ETCD_TABLE, etcd_on
from hosts import DRIVE, Host, HostsTest
from leaders import linger, needs_etcd
from pool import wait_for
from portal_tls import CERTIFICATE, TLS_TABLE, certify, reconfigure

QUEUES = """
[queues.main]
default = true
[queues.debug]
[queues.unused]
"""


@contextlib.contextmanager
def prometheus_on(host: Host, managers: list[Host]) -> Iterator[None]:
    scratch = host.network.scratch
    (scratch / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "gangway", "scheme": "https", "scrape_interval": "1s",
        "tls_config": {"ca_file": str(host.path(CERTIFICATE))},
        "static_configs": [{"targets": [f"{each.address}:8443"], "labels": {"manager": each.name}} for each in managers]}]}))
    words = ["nsenter", "--target", str(host.holder.pid), "--net", "prometheus", f"--config.file={scratch}/prometheus.yml",
             f"--storage.tsdb.path={scratch}/prometheus", "--web.listen-address=127.0.0.1:9090"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as prometheus:
        try:
            yield
        finally:
            prometheus.kill()


@needs_etcd
@unittest.skipUnless(shutil.which("prometheus"), "needs prometheus")
class Scraping(HostsTest):
    def expect(self, query: str, expected: dict[str, int]) -> None:
        """Waits until the query gives these values, each under its labels' values."""
        seen = {}

        def matches() -> bool:
            nonlocal seen
            said = self.login.root.run("curl", "-sf", "--data-urlencode", f"query={query}", "http://127.0.0.1:9090/api/v1/query",
                                       status=None).stdout
            seen = said and {" ".join(row["metric"].values()): float(row["value"][1]) for row in json.loads(said)["data"]["result"]}
            return seen == expected
        try:
            wait_for(matches, query)
        except AssertionError as error:
            raise AssertionError(f"{error}: it gives {seen}, not {expected}") from None

    def test_prometheus_scrapes_the_leader_across_a_restart_and_a_failover(self) -> None:
        network = self.new_network()
        self.enterContext(etcd_on(network.host("store")))
        first, second = network.host("manager"), network.host("second")
        certify(first, f"DNS:manager,DNS:second,IP:{first.address},IP:{second.address}")
        network.manager(config=TLS_TABLE + QUEUES)
        self.login = network.join("login", "--submit-only")
        self.enterContext(prometheus_on(self.login, [first, second]))
        network.join("n1", "--cpus", 4, "--memory", "4G")
        network.join("n2", "--cpus", 1)
        sick = network.host("n3")
        sick.root.write("check", "#!/bin/sh\necho bad fan; exit 1\n")
        network.join("n3", "--cpus", 1, host_config='health.check = "/home/root/check"')
        first.root.gangway("drain", "n2")

        alice = self.login.user("alice", DRIVE)
        linger(alice, "one", "should_transfer_files = NO\nrequest_cpus = 2\nrequest_memory = 100")
        linger(alice, "two", "should_transfer_files = NO\nrequest_memory = 300\nbatch_queue = debug")
        waiting = alice.submit("executable = /bin/true\nhold = true\nqueue 5")
        alice.gangway("edit", f"{waiting}.0", 'BatchQueue="debug"')

        def expect_the_pool_from(leader: Host) -> None:
            self.expect("sum by (manager) (up)", {host.name: int(host is leader) for host in (first, second)})
            self.expect("sum by (state) (gangway_nodes > 0)", {"busy": 1, "drained": 1, "unhealthy": 1})
            self.expect("sum by (queue) (gangway_queue_cpus)", {"main": 2, "debug": 1, "unused": 0})
            self.expect("sum by (queue) (gangway_queue_memory_bytes / 2^20)", {"main": 100, "debug": 300, "unused": 0})
            self.expect("sum by (queue, state) (gangway_queue_jobs > 0)",
                        {"main running": 1, "main held": 4, "debug running": 1, "debug held": 1})
            self.assertRegex(alice.gangway("portal").stdout, f"^https://{leader.name}:8443/")

        expect_the_pool_from(first)
        first.root.gangway("pool", "stop")
        self.expect("sum(up)", {"": 0})
        with open(first.root.home / "host.toml", "a") as settings:
            settings.write(ETCD_TABLE)
        first.root.gangway("pool", "start")
        expect_the_pool_from(first)

        second.root.write("token", first.root.gangway("pool", "token", "--manager").stdout)
        second.root.gangway("pool", "join", first.address, "--token-file", "token", "--manager", "--user", "gangway", "--no-start")
        (second.root.home / "pool.toml").write_text(TLS_TABLE + QUEUES)
        with open(second.root.home / "host.toml", "a") as settings:
            settings.write(ETCD_TABLE)
        second.root.gangway("pool", "start")
        for name in "login", "n1", "n2", "n3":
            told = network.hosts[name].root.home / f"agents/{name}/settings.json"
            wait_for(lambda: second.address in told.read_text(), f"{name} to hear of the second manager")
        self.assertNotIn(":8443 ", second.script("ss --listening --tcp --numeric"))
        first.crash()
        expect_the_pool_from(second)
        self.expect("count(count_over_time(gangway_negotiator_epoch[1h]))", {"": 2})

        # Without the setting, a manager that stands by gives a link of its own, as any submit host does.
        first.root.gangway("pool", "start")
        reconfigure(second, QUEUES)
        self.expect("sum(up)", {"": 0})
        bob = first.user("bob")
        site, _, secret = bob.gangway("portal").stdout.strip().partition("/#sign-in=")
        self.assertIn("session", json.loads(bob.run("curl", "-sSf", "--data", secret, f"{site}/portal/session").stdout))
        alice.empty()


if __name__ == "__main__":
    unittest.main()
