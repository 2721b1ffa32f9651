"""gangway topology, on real machines' hardware and on jobs that run."""

import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from pool import BIN, ROOT, RUNNING, SHARED, PoolTest, wait_for

MACHINES = SHARED / "topologies"
GANG = """
    universe = parallel
    executable = /bin/sleep
    arguments = 600
    machine_count = 3
    slots_per_node = 2
    request_cpus = 2
    queue
"""


class Reports(PoolTest):
    POOL = ["--nodes", "4", "--topology", "pack:2 numa:1 l3:1 core:2 pu:2"]
    CONFIG = """
        [switches]
        spine = { switches = "leaf[1-2]" }
        leaf1 = { nodes = "node[01-02]" }
        leaf2 = { nodes = "node[03-04]" }
    """

    def test_like_nodes_are_folded_under_their_switch(self):
        report = self.pool.gangway("topology").stdout
        self.assertRegex(report, r"spine .*\n├─ leaf1 .*\n│  └─ node\[01-02\] +2 +A +2 +2 +4 +8 +8 GiB")
        self.assertIn("16 one-CPU slots over 4 nodes, or 4 whole nodes (2 on one switch)", report)
        self.assertNotIn("\x1b", report)

    def test_a_gang_is_mapped_while_it_runs_and_after(self):
        cluster = self.pool.submit(GANG)
        self.pool.wait_status(cluster, RUNNING)
        ranks = self.pool.json("topology", "--job", cluster)["ranks"]
        self.assertEqual([(rank["numa_nodes"], rank["cores"], rank["pus"]) for rank in ranks[:2]],
                         [([0], [0, 1], [0, 1, 2, 3]), ([1], [2, 3], [4, 5, 6, 7])])
        drawing = self.pool.gangway("topology", ranks[0]["node"]).stdout
        self.assertEqual(re.findall(rf"{cluster}\.0:(\d)", drawing), ["0", "0", "1", "1"])
        room = self.pool.json("topology")["room"]
        self.assertEqual((room["largest_gang"]["slots"], room["largest_gang"]["whole_nodes"]), (10, 2))
        self.assertEqual(room["scattered_cpus"], 2)

        self.pool.empty()
        self.assertEqual(self.pool.json("topology", "--job", cluster)["ranks"], ranks)
        self.assertIn("ran in 3 slots", self.pool.gangway("topology", "--job", cluster).stdout)

    def test_the_page_needs_nothing_else(self):
        self.pool.gangway("topology", "--html", "pool.html")
        page = self.pool.read("pool.html")
        self.assertIn("node[03-04]", page)
        self.assertNotRegex(page, r"src=|href=|url\(|<script")

    def test_wrong_names_are_refused_with_the_right_ones(self):
        self.assertIn("node[01-04]", self.pool.refusal("topology", "node9"))
        self.assertIn("999", self.pool.refusal("topology", "--job", "999"))
        held = self.pool.submit("executable = /bin/true\nhold = true\nqueue")
        self.assertIn("has not started", self.pool.refusal("topology", "--job", held))


class Hardware(PoolTest):
    def assert_counts_are_those_of_lstopo(self, *machines: Path) -> None:
        for machine in machines:
            with self.subTest(machine.name):
                pool = self.new_pool("--nodes", "1", "--topology", machine)
                (pool.work / "node.xml").write_text(pool.gangway("topology", "node01", "--xml").stdout)
                [node] = pool.json("topology")["nodes"]
                for field, kind in {"packages": "package", "numa_nodes": "numa", "cores": "core", "pus": "pu"}.items():
                    for file in [machine, "node.xml"]:
                        listed = pool.run("lstopo-no-graphics", "-i", file, "--only", kind).stdout
                        self.assertEqual(node[field], len(listed.splitlines()), f"{field} of {file}")
                self.assertEqual(node["gpus"], 4 if "4gpu" in machine.name else 0)

    @unittest.skipUnless(shutil.which("lstopo-no-graphics"), "needs lstopo")
    def test_counts_are_those_of_lstopo_which_reads_the_xml_back(self):
        self.assert_counts_are_those_of_lstopo(*(ROOT / "tests/topologies" / name for name in ["two-packages-4gpus.xml", "hybrid-offline.xml"]))

    @unittest.skipUnless(shutil.which("lstopo-no-graphics"), "needs lstopo")
    @unittest.skipUnless(MACHINES.is_dir(), "../shared/topologies is absent")
    def test_so_are_those_of_real_machines(self):
        self.assert_counts_are_those_of_lstopo(
            *(MACHINES / f"{name}.xml" for name in ["power8-4gpu", "xeon-4s-offline-cpus", "cascadelake-2s-memcache"]))

    @unittest.skipUnless(shutil.which("lstopo-no-graphics"), "needs lstopo")
    def test_a_node_that_returns_with_less_is_odd_and_changed(self):
        pool = self.new_pool("--nodes", "3", "--topology", "pack:1 core:2 pu:2")
        pool.kill("node02", signal.SIGTERM)
        wait_for(lambda: "node02: absent" in pool.gangway("topology").stdout, "the node to be absent")
        xml = pool.run("lstopo-no-graphics", "-i", "pack:1 core:2 pu:1", "--of", "xml").stdout
        agent = [BIN / "gangway-agent", "--home", pool.home, "--name", "node02", "--memory", "4096"]
        pool.children.append(subprocess.Popen([*agent, "--topology", pool.write("less.xml", xml)], text=True))
        wait_for(lambda: "node02: hardware changed: SMT off" in pool.gangway("topology").stdout, "the change to show")
        self.assertIn("node02: SMT off, unlike the 2 nodes of kind A", pool.gangway("topology").stdout)
        pool.stop()


if __name__ == "__main__":
    unittest.main()
