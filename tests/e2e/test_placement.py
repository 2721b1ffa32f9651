"""The placement flags (docs/batch.md), for queued gangs and for steps."""

import os
import re
import unittest

from batch_pool import BatchTest
from pool import ROOT, PoolTest


def places(text: str) -> list[tuple[str, ...]]:
    """Node, cores and socket of each rank in a map."""
    return re.findall(r"^rank \d+: node (\S+), cores (\S+), socket (\S+),", text, re.MULTILINE)


class TwoSockets(PoolTest):
    POOL = ["--nodes", "2", "--topology", "pack:2 numa:1 core:2 pu:1"]

    def check(self, run):
        self.assertEqual([place[0] for place in places(run("-N", 2, "-n", 4))], ["node01", "node01", "node02", "node02"])
        self.assertEqual([place[0] for place in places(run("-N", 2, "-n", 4, "--distribution", "cyclic"))], ["node01", "node02"] * 2)
        self.assertEqual([place[2] for place in places(run("-N", 1, "-n", 2))], ["0", "0"])
        for over in "sockets", "numa":
            self.assertEqual([place[1:] for place in places(run("-N", 1, "-n", 3, "--spread", over))], [("0", "0"), ("2", "1"), ("1", "0")])

    def test_a_queued_gang(self):
        self.check(lambda *options: self.pool.gangway("run", "--show-map", *options, "true").stderr)
        ranks = self.pool.gangway("run", "-N", 2, "-n", 4, "--distribution", "cyclic", "--label", "printenv", "GANGWAY_NODE").stdout
        self.assertEqual(sorted(ranks.splitlines()), ["0: node01", "1: node02", "2: node01", "3: node02"])

    def test_a_step(self):
        def run(*options):
            self.pool.gangway("batch", "--wait", "-n", 8, "-o", "out", "-", *options, input='#!/bin/sh\ngangway run --show-map "$@" true')
            return self.pool.read("out")
        self.check(run)

    def test_a_wrong_word_is_refused_with_the_right_ones(self):
        self.assertIn("packed, sockets, numa", self.pool.refusal("run", "--spread", "boards", "true"))


class Gpus(PoolTest):
    POOL = ["--nodes", "1", "--topology", ROOT / "tests/topologies/two-packages-4gpus.xml"]

    def test_steps_side_by_side_get_their_own_gpus_near_their_cores(self):
        self.pool.gangway("batch", "--wait", "-n", 4, "--gpus", 1, "-o", "out", "-", input="""#!/bin/sh
            for step in 1 2; do
              gangway run -n 1 --gpus 2 --show-map sh -c 'echo $CUDA_VISIBLE_DEVICES >> seen; until [ $(wc -l < seen) = 2 ]; do sleep 0.05; done' &
            done
            wait; gangway run -n 1 --gpus 0 printenv CUDA_VISIBLE_DEVICES > none""")
        seen = [line.split(",") for line in self.pool.read("seen").split()]
        self.assertEqual(([len(gpus) for gpus in seen], len({*seen[0], *seen[1]})), ([2, 2], 4))
        self.assertEqual(sorted(place[2] for place in places(self.pool.read("out"))), ["0", "1"])
        self.assertEqual(self.pool.read("none"), "\n")


class RealCores(BatchTest):
    NODE = []
    # Its own threads, and its memory's policy.
    SHOW = "sh -c 'echo $(grep Cpus_allowed_list /proc/self/status | cut -f2) $(head -n 1 /proc/self/numa_maps | cut -d\" \" -f2)'"

    def test_ranks_are_bound_as_the_map_says(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("needs two cores")
        cores = min(2, self.alice.json("status")[0]["TotalCpus"])
        for flags in "--bind cores", "--bind threads", "--bind none", "--local-memory":
            command = f"gangway run -N 1 -n {cores} --show-map {flags} {self.SHOW}"
            queued = self.alice.run("sh", "-c", f"{command} 2>&1").stdout.splitlines()
            for lines in queued, self.batch(command, "-N", 1, "-n", cores):
                mapped = sorted(line.rpartition("threads ")[2] for line in lines[:cores])
                shown = [line.split() for line in lines[cores:]]
                self.assertEqual(sorted(words[0] for words in shown), mapped, flags)
                self.assertEqual(len(set(mapped)), 1 if "none" in flags else cores, flags)
                if os.path.exists("/proc/self/numa_maps"):
                    self.assertEqual({words[1].startswith("bind:") for words in shown}, {"memory" in flags}, flags)


if __name__ == "__main__":
    unittest.main()
