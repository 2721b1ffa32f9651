// What a probe's figures say. docs/topology.md gives each rule.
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
