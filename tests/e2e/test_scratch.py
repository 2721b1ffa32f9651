"""A node's scratch directories: where they are, and what happens to a job that fills their disk, which is a small tmpfs here."""

import os
import unittest
from pathlib import Path

from hosts import DRIVE, HOME, Host, HostsTest, Login
from pool import COMPLETED, HELD, SYSTEM_PYTHON, wait_for

MIB = 1 << 20
# Slowly enough that the test need not race the agent, however loaded the machine is.
WRITER = "while head -c 512K /dev/zero; do sleep 0.05; done"


class ScratchTest(HostsTest):
    def setUp(self) -> None:
        self.network = self.new_network()
        self.manager = self.network.manager()
        self.alice, self.bob = self.manager.user("alice"), self.manager.user("bob")

    def start(self, user: Login, name: str, script: str, more: str = "") -> int:
        user.write(f"{name}.sh", f"#!/bin/sh\n{script}\n")
        return user.submit(f"executable = {name}.sh\noutput = {name}.out\n{more}\nqueue")

    def scratch_of(self, node: Host) -> Path:
        return node.path(HOME / "agents" / node.name / "scratch")


class SmallDisk(ScratchTest):
    """The node's whole home is on it, and no setting is touched."""

    def setUp(self) -> None:
        super().setUp()
        self.network.host("node1").script(f"mount -t tmpfs -o size=200M,nr_inodes=3000,mode=755 small {HOME}")
        self.node = self.network.join("node1", "--cpus", 2)

    def held_for(self, cluster: int, cause: str) -> None:
        job = self.alice.wait_status(cluster, HELD)
        self.assertEqual((job["HoldReasonCode"], job["HoldReasonSubCode"]), (34, 104))
        self.assertRegex(job["HoldReason"], f"on node1: it was filling the node's scratch disk, with {cause}")

    def test_the_writer_is_held_before_the_disk_is_full_and_its_neighbour_goes_on(self) -> None:
        neighbour = self.start(self.bob, "neighbour", f"""set -e; head -c 120M /dev/zero > $TMPDIR/data; touch {DRIVE}/ready
            until [ -e {DRIVE}/open ]; do echo line >> $TMPDIR/log; sleep 0.02; done; rm $TMPDIR/data""", "request_disk = 130M")
        wait_for(self.manager.path(DRIVE / "ready").exists, "the neighbour's data")
        self.held_for(self.start(self.alice, "writer", f"echo began; {WRITER} > all; echo full"), r"\d+ MiB there")
        self.assertEqual(self.alice.read("writer.out"), "began\n")
        self.assertFalse((self.alice.work / "all").exists())
        self.manager.path(DRIVE / "open").touch()
        job = self.bob.wait_status(neighbour, COMPLETED)
        self.assertEqual((job["ExitCode"], job["NumJobStarts"]), (0, 1))

    def test_each_way_to_fill_it_is_found_and_the_node_needs_no_admin(self) -> None:
        ways = {"and_exits": ("fallocate -l $(df -B1 --output=avail . | tail -1) all; ! echo more > more", r"\d+ MiB there"),
                "nameless": ("exec > all; rm all; cat /dev/zero; exec sleep 600", r"\d+ MiB there"),
                "files": ("seq 5000 | xargs touch; exec sleep 600", r"\d+ files")}
        for name, (script, cause) in ways.items():
            with self.subTest(name):
                self.held_for(self.start(self.alice, name, f"cd $TMPDIR; {script}"), cause)
                self.alice.gangway("run", "true")
                wait_for(lambda: not os.listdir(self.scratch_of(self.node)), "the scratch directory to go")

    def test_the_reserve_is_not_offered(self) -> None:
        self.assertAlmostEqual(self.alice.json("status")[0]["TotalDisk"] / 1024, 180, delta=3)


class Elsewhere(ScratchTest):
    def test_the_setting_moves_it_but_not_from_under_a_running_job(self) -> None:
        self.network.host("node1").script("mkdir -m 1777 /mnt/fast; mount -t tmpfs -o size=100M fast /mnt/fast")
        node = self.network.join("node1", "--cpus", 1, host_config='[scratch]\ndirectory = "/mnt/fast"\nreserve = "40M"')
        self.assertEqual(self.alice.json("status")[0]["TotalDisk"], 60 * 1024)
        cluster = self.start(self.alice, "job", f"pwd > where; touch {DRIVE}/ready; until [ -e {DRIVE}/open ]; do sleep 0.02; done")
        wait_for(self.manager.path(DRIVE / "ready").exists, "the job to start")
        settings = node.root.home / "host.toml"
        settings.write_text(settings.read_text().replace('directory = "/mnt/fast"', ""))
        agent, = (daemon["pid"] for daemon in node.root.json("pool", "status"))
        node.root.run("sh", "-c", f"kill {agent}")
        wait_for(lambda: agent not in node.processes(), "the agent to end")
        node.root.gangway("pool", "start")
        self.manager.path(DRIVE / "open").touch()
        self.alice.gangway("wait", cluster)
        self.assertRegex(self.alice.read("where"), "^/mnt/fast/gangway-node1-")
        node.root.gangway("pool", "stop")
        node.root.gangway("pool", "start")
        self.assertRegex(self.alice.gangway("run", "printenv", "TMPDIR").stdout, f"^{HOME}/agents/node1/scratch/")

    def test_a_tree_of_any_depth_is_removed_in_little_memory(self) -> None:
        self.network.host("node1").script(f"mount -t tmpfs -o mode=755 home {HOME}")
        node = self.network.join("node1", "--cpus", 1)
        agent, = (daemon["pid"] for daemon in node.root.json("pool", "status"))
        node.root.run("prlimit", "--pid", agent, "--nofile=256:256")

        def peak() -> int:
            return int(Path(f"/proc/{agent}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024

        before = peak()
        dig = "import os\nfor _ in range(20000): os.mkdir('d'); os.chdir('d')"
        self.alice.gangway("wait", self.start(self.alice, "job", f'{SYSTEM_PYTHON} -c "{dig}"', "should_transfer_files = YES"))
        wait_for(lambda: not os.listdir(self.scratch_of(node)), "the scratch directory to go")
        self.assertLess(peak() - before, 32 * MIB)


if __name__ == "__main__":
    unittest.main()
