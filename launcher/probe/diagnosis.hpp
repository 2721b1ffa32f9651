// What a probe's figures say.
//
// Like nodes are those of one kind of hardware. A domain is slow if it is a third below their median, or 15%
// where eight or more agree closely, or if a core was the probe's for under 60% of the time in a quiet pool.
// A link is slow if it has under half the bandwidth of like nodes' best links, or four times their latency
// and 20 µs more; between groups, if it has a quarter of the bandwidth of other such links.
#pragma once

#include <string>
#include <vector>

#include "launcher/probe/measurements.hpp"

namespace gangway::probe {

struct Diagnosis {
  std::vector<ProbeFinding> findings;
  // The sets of nodes that fast links join, if there are several.
  std::vector<std::vector<std::string>> groups;
  // TOML for pool.toml, if the groups disagree with it.
  std::string switchTable;
};

// `others` are kept results of nodes that were not probed now, with their kinds. They serve as like nodes.
Diagnosis diagnose(const std::vector<ProbedNode>& nodes, const std::vector<ProbedNode>& others,
                   const KeptResults& kept);

// The part of it that concerns links, without drift.
Diagnosis diagnoseNetwork(const std::vector<ProbedNode>& nodes, const std::vector<ProbedNode>& others);

}  // namespace gangway::probe
