// Which nodes a probe measures against each other, and when.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "launcher/probe/measurements.hpp"

namespace gangway::probe {

// Each node's partner, by index, or -1.
using Round = std::vector<int>;

// No pair comes twice. With `allPairs`, or where that takes no more rounds, every pair comes once. Otherwise
// there are 2·log₂ N + 2 rounds. The first half pairs neighbours in the order given, at distances of 1, 2, 4
// and so on, which joins up the nodes of a switch. The rest are shuffled, the same way for each probe.
std::vector<Round> planRounds(std::size_t nodes, bool allPairs);

// The input of mpi/probe/main.c.
std::string planText(const std::vector<ProbedNode>& nodes, const std::vector<Round>& rounds,
                     const KeptResults& kept);

}  // namespace gangway::probe
