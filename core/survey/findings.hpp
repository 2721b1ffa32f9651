// What an admin should notice in a survey: odd and changed nodes, and how much could start now.
//
// Nodes are of one kind when they agree in processor model, in the counts of packages, NUMA nodes, cores and
// threads, in caches, GPUs and network cards, and in memory to within 2%.
#pragma once

#include <string>
#include <vector>

#include "core/survey/hardware.hpp"

namespace gangway {

struct Finding {
  // "odd", "offline", "changed" or "closed".
  std::string kind;
  std::vector<std::string> nodes;
  // Such as "SMT off, unlike 95 other nodes".
  std::string words;
};

// Nodes of which the same is to be said share one finding. docs/nodes.md#topology says when a node is odd.
std::vector<Finding> findOddities(const Survey& survey, const std::vector<NodeKind>& kinds);
// The findings that concern one node, naming it alone.
std::vector<Finding> findingsAbout(const Survey& survey, const std::string& node);

// By the hardware that is free and not reserved. A job's requirements, its queue and caps can lower these.
struct Room {
  // The largest slot: the node with most free CPUs, and what else is free there.
  std::string slotNode;
  std::int64_t slotCpus = 0;
  std::int64_t slotGpus = 0;
  MiB slotMemory;
  // The largest gang of one-CPU slots, and the nodes that it would lie on.
  std::int64_t gangSlots = 0;
  std::int64_t gangNodes = 0;
  // The largest gang of whole nodes, and the most of them that hang on one switch.
  std::int64_t wholeNodes = 0;
  std::int64_t wholeNodesOnOneSwitch = 0;
  // Free CPUs on nodes that are partly in use, and those of them whose node has no memory left.
  std::int64_t scatteredCpus = 0;
  std::int64_t strandedCpus = 0;
  // Free CPUs that the figures above leave out.
  std::int64_t reservedCpus = 0;
};

Room findRoom(const Survey& survey);

// A label and a sentence for each of the slot, the gang and fragmentation, and for what is reserved if any
// is.
std::vector<std::pair<std::string, std::string>> describeRoom(const Room& room);

}  // namespace gangway
