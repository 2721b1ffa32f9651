"""gangway probe, for an ordinary user, on hosts whose links tc limits."""

import json
import subprocess
import sys
import unittest
from typing import Any

from hosts import PROGRAMS, HostsTest
from pool import COMPLETED

LIMIT = "tbf rate 100mbit burst 32kb latency 50ms"


class Probing(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network()
        cls.manager = cls.network.manager()
        cls.alice = cls.manager.user("alice")
        cls.nodes = [cls.network.join(f"n{number}", "--cpus", 1, "--memory", "512M") for number in range(1, 5)]

    def probe(self, *words: object) -> dict[str, Any]:
        return self.alice.json("probe", *words, timeout=300)

    def findings(self, probed: dict[str, Any]) -> list[tuple[str, list[str]]]:
        return [(finding["kind"], finding["nodes"]) for finding in probed["findings"] if finding["kind"] != "drift"]

    def test_a_noisy_pool_is_healthy_and_a_limited_node_is_told_from_its_partners(self) -> None:
        noise = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
        try:
            healthy = self.probe()
        finally:
            for process in noise:
                process.kill()
                process.wait()
        self.assertEqual(healthy["findings"], [])
        self.assertEqual([(node["name"], len(node["links"])) for node in healthy["nodes"]], [(f"n{at}", 3) for at in range(1, 5)])
        self.assertTrue(all(domain["arithmetic"] > 0.1 and domain["memory_bandwidth"] > 0.1
                            for node in healthy["nodes"] for domain in node["domains"]))

        self.nodes[2].script(f"tc qdisc add dev eth0 root {LIMIT}")
        self.addCleanup(self.nodes[2].script, "tc qdisc del dev eth0 root")
        limited = self.probe("--html", "links.html")
        self.assertEqual([(finding["kind"], finding["nodes"]) for finding in limited["findings"]],
                         [("slow_network", ["n3"]), ("drift", ["n3"])])
        for link in limited["nodes"][2]["links"]:
            self.assertTrue(0.005 < link["bandwidth"] < 0.015, link)
        self.assertEqual(self.alice.read("links.html").count("</title></rect>"), 2 * 12)

        bob = self.manager.user("bob")
        self.assertIn(limited["findings"][0]["text"], bob.gangway("topology").stdout)
        self.assertEqual(bob.json("topology", "n1")["probe"]["nodes"][0]["user"], "alice")
        self.assertEqual(bob.api("POST", "/v1/probes", {"job": limited["job"], "nodes": []})[0], 403)
        study = json.loads(self.alice.gangway("scale", "--json", "--nodes", "1,4", "--repeat", 1, "--",
                                              PROGRAMS / "examples/heat/heat", 1024, 200).stdout)
        self.assertTrue(any("Runs on 4 nodes included what probes slow: n3 has a slow connection" in said for said in study["warnings"]))
        alone, together = (result["mpi_share"] for result in study["results"])
        self.assertLess(alone or 0, together)

    def test_two_groups_get_a_table_of_switches_that_then_fits(self) -> None:
        switch = self.network.switch
        switch.script(f"""
            ip link add far type bridge; ip link set far up
            ip link add trunk1 type veth peer name trunk2
            ip link set trunk1 master switch up; ip link set trunk2 master far up
            tc qdisc add dev trunk1 root {LIMIT}; tc qdisc add dev trunk2 root {LIMIT}
            ip link set {self.nodes[1].port} master far; ip link set {self.nodes[3].port} master far""")
        self.addCleanup(switch.script, f"ip link set {self.nodes[1].port} master switch; ip link set {self.nodes[3].port} master switch")
        probed = self.probe()
        self.assertEqual(self.findings(probed), [("switches", ["n1", "n3", "n2", "n4"])])
        self.assertEqual(probed["groups"], [["n1", "n3"], ["n2", "n4"]])

        settings = self.manager.root.home / "pool.toml"
        settings.write_text(settings.read_text() + "\n" + probed["switches"])
        self.manager.root.gangway("admin", "reload")
        self.assertEqual(self.findings(self.probe()), [])

    def test_results_are_kept_only_for_the_nodes_of_an_exclusive_job(self) -> None:
        job = self.alice.submit("executable = /bin/true\nqueue")
        node = self.alice.wait_status(job, COMPLETED)["LastRemoteHost"].rpartition("@")[2]
        made_up = {"job": f"{job}.0", "nodes": [{"name": node, "domains": [], "links": [], "findings": []}]}
        self.assertEqual(self.alice.api("POST", "/v1/probes", made_up), (200, {"kept": []}))
        self.assertIn('no node "n9"', self.alice.refusal("probe", "n[1,9]"))


if __name__ == "__main__":
    unittest.main()
