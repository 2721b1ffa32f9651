// Where a gang's ranks are, in the notations that MPI libraries and launchers read.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpi/link/orders.hpp"

namespace gangway::mpi {

std::vector<NodeIndex> allNodes(const GangPlan& plan);

// The plan of a step on some of the job's nodes, still without its ranks. `nodeOfRank` has the job's indexes.
// If this node is not among them, `self` is past the last.
GangPlan planOnNodes(const GangPlan& job, std::string name, const std::vector<NodeIndex>& nodeOfRank);

// How many ranks a launcher starts in each slot: one in a batch job, and else one for each CPU.
std::uint32_t launchedInSlot(const GangPlan& plan);

// Sorted, each once. Throws Error on a rank that the gang does not have.
std::vector<NodeIndex> nodesOfRanks(const GangPlan& plan, const std::vector<std::uint32_t>& ranks);

// For PMIx: "0,1;2,3".
std::string ranksByNode(const GangPlan& plan);

// For PMI-1: "(vector,(0,2,2))", whose triples are first node, number of nodes and ranks on each.
std::string processMapping(const GangPlan& plan);

// A line for each node: its name, `separator`, and how many ranks a launcher may start there.
std::string hostFile(const GangPlan& plan, std::string_view separator);

// A line for each of those ranks, with the name of its node.
std::string hostOfEachCpu(const GangPlan& plan);

}  // namespace gangway::mpi
