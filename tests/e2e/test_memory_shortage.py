"""A node whose jobs together want more memory than it offers. The offer is small, and the agent's own cgroup enforces it."""

import unittest
from pathlib import Path

from cared_pool import CaredTest
from hosts import DRIVE, HostsTest
from pool import COMPLETED, HELD, SYSTEM_PYTHON, Session, wait_for

ON = "[isolation]\ncgroups = true\n"
# Fills its limit with page cache if asked to. Then holds so many MiB, says so, and waits for the file "open".
HOLDER = f"""
    #!{SYSTEM_PYTHON}
    import os, sys, time
    place, name, size, cache = sys.argv[1:]
    with open(os.environ["TMPDIR"] + "/cache", "wb") as file:
        for _ in range(int(cache)):
            file.write(bytes(1 << 20))
        os.fsync(file.fileno())
    held = b"x" * (int(size) << 20)
    open(f"{{place}}/{{name}}", "w").close()
    while not os.path.exists(place + "/open"):
        time.sleep(0.05)
    """


def hold(user: Session, place: Path, name: str, size: int, more: str = "", cache: int = 0) -> int:
    user.write(f"{name}.py", HOLDER)
    return user.submit(f"executable = {name}.py\narguments = {place} {name} {size} {cache}\nlog = {name}.log\n{more}\nqueue")


class JoinedPool(HostsTest):
    def test_the_victim_states_no_memory_is_told_and_runs_again_with_room(self) -> None:
        network = self.new_network()
        manager = network.manager()
        alice, bob = manager.user("alice"), manager.user("bob")
        network.join("node1", "--cpus", 3, "--memory", "900M", host_config=ON)
        if (ad := alice.json("status")[0])["Isolation"] == "none":
            self.skipTest(ad["IsolationNote"])
        small = hold(bob, DRIVE, "small", 80)
        greedy = hold(bob, DRIVE, "greedy", 270, cache=0 if manager.root.run(
            "stat", "-f", "-c", "%T", "/tmp").stdout == "tmpfs\n" else 320)
        wait_for(lambda: all(manager.path(DRIVE / name).exists() for name in ("small", "greedy")), "bob's jobs to grow")
        # The largest process by far, and the one whose growth meets the limit.
        stated = hold(alice, DRIVE, "stated", 590, "request_memory = 630M")
        wait_for(manager.path(DRIVE / "stated").exists, "alice's job to grow")
        told = wait_for(lambda: bob.job(greedy).get("VacateReason"), "the victim to be told")
        self.assertRegex(told, "on node1: the node ran out of memory .* it runs again with 300 MiB set aside")
        manager.path(DRIVE / "open").touch()
        ends = [user.wait_status(job, COMPLETED) for user, job in ((alice, stated), (bob, small), (bob, greedy))]
        self.assertEqual([(end["ExitCode"], end["NumJobStarts"], end["RequestMemory"]) for end in ends],
                         [(0, 1, 630), (0, 1, 128), (0, 2, 300)])
        wait_for(lambda: told in bob.read("greedy.log"), "the event log to tell of it")


class LocalPool(CaredTest):
    def test_a_shortage_that_does_not_end_holds_the_job_in_the_end(self) -> None:
        self.cared_pool(ON, "--nodes", 1, "--cpus", 1, "--memory", "200M")
        self.need_cgroups()
        left = Path("/dev/shm") / self.pool.scratch.name
        self.addCleanup(left.unlink, missing_ok=True)
        self.pool.gangway("run", "--", "sh", "-c", f"head -c 150M /dev/zero > {left}")
        job = self.pool.wait_status(hold(self.pool, self.pool.work, "victim", 100, "request_memory = 150M"), HELD)
        self.assertEqual([job[name] for name in ("HoldReasonCode", "HoldReasonSubCode", "NumJobStarts", "RequestMemory")],
                         [34, 112, 6, 150])
        self.assertRegex(job["HoldReason"], "the node ran out of memory .*/dev/shm")

    def test_a_real_node_offers_less_than_it_has(self) -> None:
        self.cared_pool("", "--nodes", 1)
        present = int(Path("/proc/meminfo").read_text().split()[1]) // 1024
        self.assertLessEqual(self.node()["TotalMemory"], present - min(512, present // 4))


if __name__ == "__main__":
    unittest.main()
