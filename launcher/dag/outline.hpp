// A DAG folded into a picture that can be read, however many nodes it has: at most 30 rows of at most 8
// boxes.
//
// A node's layer is the length of the longest way to it. A row is one layer, in which each node has a box. In
// a wider layer, nodes whose names differ only in their digits share one, so that sim_1 to sim_5000 are
// "sim_*". In a deeper DAG, consecutive layers share a row, which is then a single box.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "launcher/dag/dag.hpp"

namespace gangway::dag {

inline constexpr std::size_t maxOutlineRows = 30;
inline constexpr std::size_t maxBoxesInRow = 8;

struct Box {
  std::string label;
  std::size_t row = 0;
  // How many layers it spans.
  std::size_t layers = 1;
  std::vector<NodeIndex> nodes;
  // Indexes of boxes in earlier rows. A box is left out if another of these comes after it.
  std::vector<std::size_t> parents;
};

// In the order of their rows. It takes time in proportion to the DAG's text.
std::vector<Box> outlineOf(const Dag& dag);

}  // namespace gangway::dag
