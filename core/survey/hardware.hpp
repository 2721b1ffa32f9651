// Hardware in words, and how two machines differ.
#pragma once

#include <string>
#include <vector>

#include "core/survey/survey.hpp"

namespace gangway {

// "2 packages, 4 NUMA nodes, 40 cores, 80 threads".
std::string describeShape(const Topology& topology);
// "L3 2 × 32 MiB, L2 16 × 512 KiB". Like the next two, empty where there are none.
std::string describeCaches(const Topology& topology);
// "4 × Tesla P100-SXM2-16GB".
std::string describeGpus(const Topology& topology);
// "2 × Ethernet, 1 × InfiniBand".
std::string describeNetwork(const Topology& topology);

struct Difference {
  // Such as "less memory (32 GiB, not 64 GiB)" or "SMT off".
  std::string words;
  // Whether something is missing, as after a fault.
  bool lack = false;
};

// How `actual` differs from `expected`; empty for like hardware. Memory within 2% is alike, since kernels and
// firmware keep back a little more on one machine than on the next.
std::vector<Difference> differences(const Hardware& actual, const Hardware& expected);

// Nodes of like hardware. They point into a Survey.
struct NodeKind {
  // "A" for the first, then "B", and "AA" after "Z".
  std::string label;
  std::vector<const SurveyedNode*> nodes;

  const Hardware& hardware() const { return nodes.front()->hardware; }
};

// The kind with most nodes first.
std::vector<NodeKind> sortIntoKinds(const std::vector<const SurveyedNode*>& nodes);
std::vector<NodeKind> sortIntoKinds(const Survey& survey);

std::vector<std::string> namesOf(const std::vector<const SurveyedNode*>& nodes);

}  // namespace gangway
