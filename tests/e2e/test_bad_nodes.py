"""One node of a pool is broken in the ways that real ones are, and a program is broken on all."""

import re
import unittest
from pathlib import Path

from hosts import DRIVE, HOME, Host, HostsTest, Network
from mpi_programs import RING, compiled, gang
from pool import COMPLETED, HELD, Ad, wait_for


class BadNodes(HostsTest):
    network: Network
    manager: Host
    bad: Host

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(shared_home=True)
        cls.manager = cls.network.manager()
        # Jobs go to the first node first.
        cls.bad = cls.network.join("n1", "--cpus", 1, "--memory", "2G")
        for name in "n2", "n3":
            cls.network.join(name, "--cpus", 1, "--memory", "2G")

    def setUp(self) -> None:
        directory = Path("/home/alice") / self._testMethodName
        self.manager.user("alice").run("mkdir", directory)
        self.alice = self.manager.user("alice", directory)
        self.addCleanup(self.manager.root.gangway, "resume", "n1", "n2", "n3")
        self.addCleanup(self.alice.empty)

    def cover(self, path: object, how: str) -> None:
        self.bad.script(f"mount {how} {path}")
        self.addCleanup(self.bad.script, f"umount --lazy {path}")

    def drains(self) -> dict[str, str]:
        return {drain["node"]: drain["reason"] for drain in self.alice.json("drain")}

    def sweep(self, script: str, count: int, lines: str = "") -> list[Ad]:
        self.alice.write("job.sh", f"#!/bin/sh\n{script}\n")
        cluster = self.alice.submit(f"executable = job.sh\narguments = $(Process)\n{lines}\nqueue {count}")
        self.alice.gangway("wait", cluster, status=None)
        return [self.alice.job(f"{cluster}.{proc}") for proc in range(count)]

    def assert_all_succeed_and_n1_is_out(self, jobs: list[Ad], evidence: str) -> None:
        self.assertEqual([(job["JobStatus"], job.get("ExitCode"), job["NumJobStarts"], job["NumHolds"]) for job in jobs],
                         [(COMPLETED, 0, 1, 0)] * len(jobs))
        self.assertEqual(list(self.drains()), ["n1"])
        self.assertRegex(self.drains()["n1"], "^jobs fail here that succeed elsewhere: .*alice.*" + evidence)

    def test_a_node_without_its_user_database(self) -> None:
        self.bad.script("grep -v alice /etc/passwd > /mnt/passwd")
        self.cover("/etc/passwd", "--bind /mnt/passwd")
        self.assert_all_succeed_and_n1_is_out(self.sweep("sleep 0.1", 20, "should_transfer_files = NO"), "no user named alice")

    def test_a_node_without_home(self) -> None:
        self.cover("/home/alice", "-t tmpfs none")
        self.assert_all_succeed_and_n1_is_out(self.sweep("sleep 0.1", 20, "should_transfer_files = NO"), "cannot enter")

    def test_a_foreground_job_that_cannot_start_anywhere_ends(self) -> None:
        self.alice.write("job.sh", "#!/no/such/shell\n")
        self.assertRegex(self.alice.gangway("run", "./job.sh", status=1).stderr, "on n3: .*its interpreter")

    def test_separate_submits_of_one_script_count_too(self) -> None:
        self.alice.write("job.sh", "#!/bin/sh\n[ $GANGWAY_NODE != n1 ] || exit 127\n")
        for node in ["n1", "n2"] * 3 + ["n1"]:
            self.assertEqual(self.drains(), {})
            cluster = self.alice.submit(f'executable = job.sh\nrequirements = Machine == "{node}"\nqueue')
            self.alice.gangway("wait", cluster, status=None)
        self.assertRegex(self.drains()["n1"], "exited with status 127")

    def test_evidence_outlasts_restarts_of_the_negotiator(self) -> None:
        # The class's pool has evidence against n1 from other tests.
        network = self.new_network(shared_home=True)
        manager = network.manager()
        for name in "n1", "n2":
            network.join(name, "--cpus", 1)
        alice = manager.user("alice")
        alice.write("job.sh", "#!/bin/sh\n[ $GANGWAY_NODE != n1 ] || exit 127\n")
        for number, node in enumerate(["n1", "n2"] * 3 + ["n1"]):
            self.assertEqual(alice.json("drain"), [])
            if number in (3, 6):
                manager.root.gangway("pool", "stop")
                manager.root.gangway("pool", "start")
                wait_for(lambda: all(ad["Status"] != "Absent" for ad in alice.json("status")), "the nodes to be back")
            alice.gangway("wait", alice.submit(f'executable = job.sh\nrequirements = Machine == "{node}"\nqueue'), status=None)
        [drain] = alice.json("drain")
        self.assertRegex(drain["reason"], "1.0, 3.0, 5.0 of alice.*exited with status 127")

    def gangs(self, count: int, more: str = "") -> list[Ad]:
        program = self.alice.work / "ring"
        program.write_bytes(compiled(RING).read_bytes())
        program.chmod(0o755)
        jobs = []
        for _ in range(count):
            cluster = self.alice.submit(gang("ring", slots=2, more=more))
            self.alice.gangway("wait", cluster, status=None)
            jobs.append(self.alice.job(cluster))
        return jobs

    def test_a_node_with_full_shared_memory(self) -> None:
        self.bad.script("mount -o remount,size=1m /dev/shm; cat /dev/zero > /dev/shm/filler || true")
        self.addCleanup(self.bad.script, "rm /dev/shm/filler; mount -o remount,size=50% /dev/shm")
        self.assert_all_succeed_and_n1_is_out(self.gangs(3), "No space left")

    def test_a_node_without_libmpi(self) -> None:
        library = Path(re.findall(r"libmpi\.so\S* => (\S+)", self.bad.script(f"ldd {self.copy_of_ring()}"))[0]).resolve()
        self.bad.script(f"mkdir -p /mnt/hidden; find {library.parent} -maxdepth 1 -name 'libmpi.so*' -printf '%f\\n' | "
                        "xargs -I@ mknod /mnt/hidden/@ c 0 0")
        self.cover(library.parent, f"-t overlay -o lowerdir=/mnt/hidden:{library.parent} none")
        self.assert_all_succeed_and_n1_is_out(self.gangs(3), r"lacks the library libmpi\.so")
        self.manager.root.gangway("resume", "n1")
        self.assertRegex(self.alice.gangway("run", "-N", 2, "./ring").stderr, "tried on another node.* n1: it lacks")

    def copy_of_ring(self) -> Path:
        self.manager.path(DRIVE / "ring").write_bytes(compiled(RING).read_bytes())
        return DRIVE / "ring"

    def test_a_retry_avoids_the_node_where_it_failed(self) -> None:
        [job] = self.sweep("echo $GANGWAY_NODE >> nodes; exit 1", 1, "max_retries = 3")
        nodes = self.alice.read("nodes").split()
        self.assertEqual((job["ExitCode"], len(nodes), sorted(nodes[:3])), (1, 4, ["n1", "n2", "n3"]))
        self.assertNotEqual(nodes[3], nodes[2])

    def test_a_node_does_not_swallow_a_sweep_that_has_no_retries(self) -> None:
        jobs = self.sweep('[ $GANGWAY_NODE = n1 ] && exit 1; sleep 0.2', 30)
        self.assertLessEqual(sum(job["ExitCode"] for job in jobs), 6)
        self.assertRegex(self.drains()["n1"], "in a row of alice's cluster.*exited with status 1")

    def test_a_broken_program_and_a_stretch_of_bad_items_take_no_node_out(self) -> None:
        self.assertEqual({job["ExitCode"] for job in self.sweep("exit 127", 20, "max_retries = 1")}, {127})
        jobs = self.sweep("[ $1 -ge 2 ] && [ $1 -lt 8 ] && exit 1; sleep 0.2", 20)
        self.assertEqual(sum(job["ExitCode"] for job in jobs), 6)
        jobs = self.sweep("", 8, "should_transfer_files = NO\nremote_initialdir = /nowhere")
        self.assertEqual({(job["JobStatus"], job["HoldReasonCode"], job["NumJobStarts"]) for job in jobs}, {(HELD, 14, 0)})
        self.assertEqual(self.drains(), {})

    def test_one_user_takes_out_one_node_at_most(self) -> None:
        for node in "n1", "n2":
            self.sweep(f"[ $GANGWAY_NODE = {node} ] && exit 127; sleep 0.1", 16, "max_retries = 2")
        self.assertEqual(list(self.drains()), ["n1"])

    def test_a_node_that_returns_with_less_stays_out(self) -> None:
        settings = self.bad.path(HOME / "host.toml")
        whole = settings.read_text()

        def return_with(text: str, memory: int) -> None:
            self.bad.root.gangway("pool", "stop")
            settings.write_text(text)
            self.bad.root.gangway("pool", "start")
            wait_for(lambda: any((node["Machine"], node["TotalMemory"]) == ("n1", memory) and node["State"] != "Absent"
                                 for node in self.alice.api("GET", "/v1/nodes")[1]["nodes"]), "n1 to be back")

        less = re.sub(r"memory = .*", 'memory = "1G"', whole)
        self.addCleanup(return_with, whole, 2048)
        return_with(less, 1024)
        self.assertRegex(self.drains()["n1"], "less hardware: 1 GiB of 2 GiB of memory")
        self.assertNotEqual(self.sweep("", 1)[0]["LastRemoteHost"], "n1")
        return_with(whole, 2048)
        self.assertEqual(self.drains(), {}, "it is repaired")
        return_with(less, 1024)
        self.manager.root.gangway("resume", "n1")
        return_with(less, 1024)
        self.assertEqual(self.drains(), {}, "an admin has accepted it")


if __name__ == "__main__":
    unittest.main()
