"""Jobs whose node has lost its lease stand still, and go on if the negotiator still wants them."""

import os
import shutil
import signal
import unittest

from chaos_hosts import daemons, send
from hosts import DRIVE, Host, HostsTest
from mpi_programs import TROUBLE, compiled, gang
from pool import COMPLETED, HELD, PoolTest, is_alive, is_frozen, wait_for

LEASE = 2
CGROUPS = "[isolation]\ncgroups = true\n"
# Each turn of a daemon of the job's notes the attempt. Whatever signal reaches the job is noted too.
TURNS = f"""
    #!/bin/sh
    trap 'echo signal >>{DRIVE}/turns' TERM HUP
    (setsid sh -c 'while :; do echo ${{GANGWAY_ATTEMPT##*.}} >>{DRIVE}/turns; sleep 0.02; done' &)
    until [ -e {DRIVE}/go ]; do sleep 0.02; done
    echo made >result
"""


def job_processes(node: Host) -> list[int]:
    return [pid for pid, command in node.processes().items() if command and "gangway-agent" not in command
            and "gangway-keeper" not in command]


def await_frozen(nodes: list[Host]) -> None:
    wait_for(lambda: all((pids := job_processes(node)) and all(map(is_frozen, pids)) for node in nodes), "the jobs to freeze")


class JoinedPool(HostsTest):
    """n1 freezes with cgroups where the machine has any, and n2 with signals."""

    def setUp(self) -> None:
        network = self.new_network()
        self.manager = network.manager(config=f'[jobs]\nlease = "{LEASE}s"\n')
        self.nodes = [network.join("n1", "--cpus", 2, host_config=CGROUPS), network.join("n2", "--cpus", 2)]
        self.alice = self.manager.user("alice")
        self.drive = self.manager.user("alice", DRIVE)
        self.alice.write("turns.sh", TURNS)

    def start_on(self, node: Host) -> int:
        cluster = self.alice.submit(f'executable = turns.sh\nrank = Name == "slot1@{node.name}"\nqueue')
        wait_for(lambda: daemons(node, "sh"), "the job and its daemon to start")
        return cluster

    def test_a_manager_that_is_away_for_longer_than_the_lease_costs_no_work(self) -> None:
        shutil.copy(compiled(TROUBLE), self.alice.work / "trouble")
        singles = [self.start_on(node) for node in self.nodes]
        mpi = self.alice.submit(gang("trouble", f"gate {DRIVE}/go", 2))
        wait_for(lambda: all(daemons(node, "trouble") for node in self.nodes), "the ranks to start")

        def come_back() -> None:
            wait_for(lambda: not any(is_frozen(pid) for node in self.nodes for pid in job_processes(node)), "the jobs to thaw")

        negotiator = daemons(self.manager, "gangway-negotiator")
        send(negotiator, signal.SIGSTOP)
        try:
            await_frozen(self.nodes)
            # The new agent waits for the negotiator for longer than that would wait for its nodes.
            send(daemons(self.nodes[0], "gangway-agent"), signal.SIGKILL)
            self.nodes[0].root.gangway("pool", "start")
        finally:
            send(negotiator, signal.SIGCONT)
        come_back()

        self.manager.crash()
        await_frozen(self.nodes)
        self.drive.write("go", "")
        self.manager.root.gangway("pool", "start")
        self.alice.gangway("wait", mpi, *singles)
        for job in map(self.alice.job, [mpi, *singles]):
            self.assertEqual((job["ExitCode"], job["NumJobStarts"]), (0, 1))
            self.assertGreater(job["FrozenSeconds"], 0)
            self.assertLess(job["RunSeconds"] + job["FrozenSeconds"], job["CompletionDate"] - job["JobStartDate"] + 1)
        self.assertIn("sum 1 of 2", self.alice.read("out"))
        self.assertEqual(self.alice.read("result"), "made\n")
        self.assertEqual(set(self.drive.read("turns").split()), {"1"})

    def test_an_attempt_that_was_requeued_meanwhile_is_killed_and_never_runs_again(self) -> None:
        for node in self.nodes:
            self.drive.write("turns", "")
            self.drive.run("rm", "-f", "go")
            cluster = self.start_on(node)
            node.cut()
            await_frozen([node])
            wait_for(lambda: "2" in self.drive.read("turns"), "the second attempt")
            self.assertTrue(job_processes(node))
            node.heal()
            wait_for(lambda node=node: not job_processes(node), "the first attempt to be killed")
            self.drive.write("go", "")
            self.assertEqual(self.alice.wait_status(cluster, COMPLETED)["NumJobStarts"], 2)
            turns = self.drive.read("turns").split()
            self.assertEqual((turns, set(turns)), (sorted(turns), {"1", "2"}))

    def test_frozen_jobs_end_with_their_keeper_or_their_node(self) -> None:
        for end in (lambda node: send(daemons(node, "gangway-keeper"), signal.SIGKILL),
                    lambda node: node.root.gangway("pool", "stop")):
            for node in self.nodes:
                self.start_on(node)
            send(daemons(self.manager, "gangway-negotiator"), signal.SIGKILL)
            await_frozen(self.nodes)
            turns = self.drive.read("turns")
            for node in self.nodes:
                end(node)
            wait_for(lambda: not any(map(job_processes, self.nodes)), "the jobs to be killed")
            self.assertEqual(self.drive.read("turns"), turns)
            self.manager.root.gangway("pool", "start")
            self.alice.empty()


class LocalPool(PoolTest):
    def start(self, more: str = "") -> int:
        self.pool = self.new_pool("--nodes", 1, "--cpus", 1, config=f'[jobs]\nlease = "{LEASE}s"\n')
        self.pool.write("job.sh", "#!/bin/sh\necho $$ >pid\nexec sleep 600\n")
        self.cluster = self.pool.submit(f"executable = job.sh\n{more}\nqueue")
        return int(wait_for(lambda: self.pool.read("pid"), "the job to start"))

    def test_a_job_gets_all_of_its_time_limit(self) -> None:
        limit = 6
        pid = self.start(f"max_runtime = {limit}")
        self.pool.kill("negotiator")
        # It is continued by someone else each time, and frozen again, so that its limit passes meanwhile.
        for _ in range(4):
            wait_for(lambda: is_frozen(pid), "the job to freeze")
            os.kill(pid, signal.SIGCONT)
        wait_for(lambda: is_frozen(pid), "the job to freeze")
        self.pool.start()
        self.pool.wait_status(self.cluster, HELD)
        job = wait_for(lambda: "LastRemoteHost" in (ad := self.pool.job(self.cluster)) and ad, "the attempt's end")
        self.assertGreater(job["FrozenSeconds"], 3)
        self.assertGreater(job["RunSeconds"], limit - 0.5)

    def test_a_frozen_job_is_killed_when_its_pools_home_is_deleted(self) -> None:
        pid = self.start()
        self.pool.kill("node01")
        wait_for(lambda: is_frozen(pid), "the job to freeze")
        (self.pool.home / "agents/node01/keeper.sock").unlink()
        wait_for(lambda: not is_alive(pid), "the job to be killed")


if __name__ == "__main__":
    unittest.main()
