// The order in which reports present a pool and a node, shared by the terminal and the HTML page.
#pragma once

#include <string>
#include <vector>

#include "core/survey/hardware.hpp"
#include "core/survey/rank_map.hpp"

namespace gangway {

// One line of the switch tree: a switch, or the like nodes that hang on one.
struct TreeLine {
  // The lines of the tree that lead here, such as "│  └─ ".
  std::string branch;
  // Folded, as in "node[001-096]".
  std::string names;
  // Null for a switch.
  const NodeKind* kind = nullptr;
  Capacity capacity;
};

// Where a switch has many leaf switches that hold the same, these are folded too, so that thousands of nodes
// still fit a screen.
std::vector<TreeLine> outlinePool(const Survey& survey, const std::vector<NodeKind>& kinds);

// "96 nodes, 6144 CPUs, 24 TiB, 16 GPUs; free: …"
std::string describeCapacity(const Survey& survey);

// Neighbouring CPUs that share a NUMA node and a last-level cache.
struct CpuGroup {
  // "NUMA 1 (16 GiB), L3 2, near GPU 0-1, ib0"
  std::string title;
  std::vector<std::uint32_t> cpus;
};

struct NodeOutline {
  // Label and words for the processor, memory, caches, network, state and switch.
  std::vector<std::pair<std::string, std::string>> facts;
  // The groups of each package.
  std::vector<std::vector<CpuGroup>> packages;
};

NodeOutline outlineNode(const SurveyedNode& node);

// A table as plain text: the headings, then the rows.
using TextRows = std::vector<std::vector<std::string>>;

TextRows gpuRows(const SurveyedNode& node);
TextRows rankRows(const std::vector<RankPlace>& places);

// "12.0", or "12.0:3" for rank 3 of a gang. `node` holds the slot.
std::string holderLabel(const SurveyedNode& node, const HeldSlot& slot);

}  // namespace gangway
