"""Agents, keepers and spawn layers are killed under running jobs."""

import os
import signal
import unittest
from pathlib import Path

from mpi_programs import TROUBLE, compiled, gang
from pool import COMPLETED, HELD, PoolTest, is_alive, is_frozen, wait_for

# Each start notes its own pid and a daemon's, and whether any of an earlier start is still alive.
GATED = """#!/bin/sh
for pid in $(cat starts 2>/dev/null); do
  grep -qs '^State:.[^Z]' /proc/$pid/status && echo $pid >> overlaps
done
daemon=$($CLEAN setsid sleep 600 > /dev/null & echo $!)
echo $$ $daemon >> starts
until [ -e open ]; do sleep 0.02; done
exit 3
"""


class FaultTest(PoolTest):
    def starts(self, count):
        """The pids of each start, once there have been `count`."""
        wait_for(lambda: self.pool.read("starts").count("\n") >= count, f"start {count}")
        return [[int(pid) for pid in line.split()] for line in self.pool.read("starts").splitlines()]

    def start_single(self, config=None, clean="env -i"):
        self.pool = self.new_pool("--nodes", 1, "--cpus", 2, config=config)
        self.pool.write("job.sh", GATED.replace("$CLEAN", clean))
        self.cluster = self.pool.submit("executable = job.sh\nqueue")
        return self.starts(1)[0]

    def assert_ends_after(self, starts):
        self.starts(starts)
        self.pool.write("open", "")
        job = self.pool.wait_status(self.cluster, COMPLETED)
        self.assertEqual((job["ExitCode"], job["NumJobStarts"], len(self.starts(1))), (3, starts, starts))
        self.assertEqual(self.pool.read("overlaps"), "")
        self.assertEqual(len(self.pool.json("history")), 1)


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def wait_dead(pids):
    wait_for(lambda: not any(map(is_alive, pids)), f"processes {pids} to end")


class SingleJob(FaultTest):
    def test_it_runs_on_while_its_agent_is_replaced(self):
        self.start_single()
        for how in (signal.SIGKILL, signal.SIGTERM):
            self.pool.kill("node01", how)
            self.pool.start()
        self.assert_ends_after(1)

    def test_its_status_is_kept_while_there_is_no_agent(self):
        pids = self.start_single()
        self.pool.kill("node01")
        self.pool.write("open", "")
        wait_dead(pids)
        self.pool.start()
        self.assert_ends_after(1)

    def test_it_is_ended_and_run_again_when_its_keeper_dies(self):
        job, _ = self.start_single()
        os.kill(parent_of(job), signal.SIGKILL)
        self.assert_ends_after(2)

    def test_it_is_ended_even_if_the_agent_is_gone_too(self):
        pids = self.start_single()
        self.pool.kill("node01")
        os.kill(parent_of(pids[0]), signal.SIGKILL)
        wait_dead(pids)
        self.pool.start()
        self.assert_ends_after(2)

    def test_it_is_found_even_if_the_sweeper_dies_with_the_keeper(self):
        keeper = parent_of(self.start_single(clean="")[0])
        sweeper = parent_of(keeper)
        self.assertEqual(Path(f"/proc/{sweeper}/comm").read_text(), "gangway-sweeper\n")
        os.kill(sweeper, signal.SIGKILL)
        wait_dead([sweeper])
        os.kill(keeper, signal.SIGKILL)
        self.assert_ends_after(2)

    def test_the_keeper_freezes_it_when_the_lease_runs_out_under_a_stopped_agent(self):
        pids = self.start_single('[jobs]\nlease = "3s"\n')
        agent = self.pool.pid("node01")
        os.kill(agent, signal.SIGSTOP)
        try:
            wait_for(lambda: all(map(is_frozen, pids)), "the job and its daemon to freeze")
        finally:
            os.kill(agent, signal.SIGCONT)
        self.assert_ends_after(1)

    def test_a_pool_that_stops_ends_it_and_runs_it_again_later(self):
        pids = self.start_single()
        self.pool.stop()
        self.assertEqual([pid for pid in pids if is_alive(pid)], [])
        self.pool.start()
        self.assert_ends_after(2)


class Gang(FaultTest):
    def start_gang(self, executable, arguments):
        self.pool = self.new_pool("--nodes", 3, "--cpus", 1)
        self.pool.write("late.sh", f"#!/bin/sh\necho waiting $$\nuntil [ -e open ]; do sleep 0.02; done\nexec {compiled(TROUBLE)}\n")
        self.cluster = self.pool.submit(gang(executable, arguments, 3))
        return self.waiting_ranks()

    def waiting_ranks(self, other_than=()):
        def fresh():
            pids = [int(line.split()[1]) for line in self.pool.read("out").splitlines() if line.startswith("waiting")]
            return len(pids) == 3 and not set(pids) & set(other_than) and pids

        return wait_for(fresh, "all ranks to wait")

    def assert_succeeds_after(self, starts):
        self.pool.gangway("wait", self.cluster)
        self.assertEqual(self.pool.job(self.cluster)["NumJobStarts"], starts)
        self.assertEqual(self.pool.read("out").count("sum 3 of 3\n"), 1)

    def test_it_runs_on_while_every_agent_is_replaced(self):
        self.start_gang(compiled(TROUBLE), "gate open")
        for name in ("node01", "node02", "node03"):
            self.pool.kill(name)
        self.pool.start()
        self.pool.write("open", "")
        self.assert_succeeds_after(1)

    def test_a_fence_that_began_without_the_root_nodes_agent_completes(self):
        ranks = self.start_gang("late.sh", "")
        self.pool.kill(self.pool.job(self.cluster)["RemoteHost"])
        self.pool.write("open", "")
        # Open MPI has loaded its transports shortly before it enters the first fence.
        wait_for(lambda: all("btl_tcp" in Path(f"/proc/{pid}/maps").read_text() for pid in ranks), "MPI_Init")
        self.pool.start()
        self.assert_succeeds_after(1)

    def test_it_is_held_when_its_nodes_cannot_reach_each_other(self):
        pool = self.new_pool("--nodes", 2, "--cpus", 1, config='[jobs]\nlease = "3s"\n')
        for name in "node01", "node02":
            (pool.home / "agents" / name / "peers.sock").unlink()
        job = pool.wait_status(pool.submit(gang("/bin/true", "", 2, more='+ParallelShutdownPolicy = "WAIT_FOR_ALL"')), HELD)
        first, second = job["AllRemoteHosts"].split(",")
        self.assertIn(f"node {second} has had no answer from node {first} for 9s", job["HoldReason"])

    def test_it_is_run_again_whole_when_a_keeper_or_a_spawn_layer_dies(self):
        ranks = self.start_gang(compiled(TROUBLE), "gate open")
        for victim_of in (lambda rank: parent_of(parent_of(rank)), parent_of):
            os.kill(victim_of(ranks[1]), signal.SIGKILL)
            before, ranks = ranks, self.waiting_ranks(other_than=ranks)
            self.assertEqual([pid for pid in before if is_alive(pid)], [])
        self.pool.write("open", "")
        self.assert_succeeds_after(3)


if __name__ == "__main__":
    unittest.main()
