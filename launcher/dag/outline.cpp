#include "launcher/dag/outline.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cctype>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "core/text/strings.hpp"

namespace gangway::dag {
namespace {

using BoxSet = std::bitset<maxOutlineRows * maxBoxesInRow>;

struct OutlineRow {
  std::vector<NodeIndex> nodes;
  std::size_t layers = 1;

  void append(const OutlineRow& next) {
    nodes.insert(nodes.end(), next.nodes.begin(), next.nodes.end());
    layers += next.layers;
  }
};

// "sim_*_*" for "sim_12_3".
std::string patternOf(const std::string& name) {
  std::string pattern;
  for (const char letter : name) {
    if (std::isdigit(static_cast<unsigned char>(letter)) == 0) {
      pattern += letter;
    } else if (!pattern.ends_with('*')) {
      pattern += '*';
    }
  }
  return pattern;
}

// "align*" for "align_liver".
std::string stemOf(const std::string& name) {
  return name.substr(0, name.find_first_of("0123456789_-.+:")) + "*";
}

// Those of the nodes' names, but no more than `most` + 1.
std::set<std::string> keysOf(const Dag& dag, const std::vector<NodeIndex>& nodes,
                             const std::function<std::string(const std::string&)>& keyOf, std::size_t most) {
  std::set<std::string> keys;
  for (auto node = nodes.begin(); node != nodes.end() && keys.size() <= most; ++node)
    keys.insert(keyOf(dag.nodes[*node].name));
  return keys;
}

std::string labelOfBox(const Dag& dag, const std::vector<NodeIndex>& nodes) {
  constexpr std::size_t mostNamed = 3;
  if (nodes.size() == 1) return dag.nodes[nodes.front()].name;
  auto keys = keysOf(dag, nodes, patternOf, mostNamed);
  if (keys.size() > mostNamed) keys = keysOf(dag, nodes, stemOf, mostNamed);
  std::vector<std::string> words(keys.begin(), keys.end());
  if (words.size() > mostNamed) words.back() = "…";
  return join(words, ", ");
}

std::vector<OutlineRow> rowsOfOutline(const Dag& dag) {
  std::vector<OutlineRow> layers;
  const std::vector<std::uint32_t> layerOf = layersOf(dag);
  for (NodeIndex node = 0; node < dag.nodes.size(); ++node) {
    if (node == dag.final) continue;
    if (layerOf[node] >= layers.size()) layers.resize(layerOf[node] + 1);
    layers[layerOf[node]].nodes.push_back(node);
  }
  if (dag.final) layers.push_back({{*dag.final}});
  if (layers.size() <= maxOutlineRows) return layers;

  // A chain such as step1 to step5000 becomes one row, and what comes before and after it stays apart.
  std::vector<OutlineRow> runs;
  std::set<std::string> before;
  for (OutlineRow& layer : layers) {
    auto patterns = keysOf(dag, layer.nodes, patternOf, maxBoxesInRow);
    patterns == before ? runs.back().append(layer) : runs.push_back(std::move(layer));
    before = std::move(patterns);
  }
  if (runs.size() <= maxOutlineRows) return runs;
  std::vector<OutlineRow> rows(maxOutlineRows, {.layers = 0});
  for (std::size_t at = 0; at < runs.size(); ++at) rows[at * rows.size() / runs.size()].append(runs[at]);
  return rows;
}

// The finest division that fits.
std::vector<std::vector<NodeIndex>> divideRow(const Dag& dag, const OutlineRow& row) {
  using KeyOf = std::string (*)(const std::string&);
  constexpr std::array<KeyOf, 3> finestFirst{[](const std::string& name) { return name; }, patternOf, stemOf};
  for (const KeyOf keyOf : finestFirst) {
    if (row.layers > 1 || keysOf(dag, row.nodes, keyOf, maxBoxesInRow).size() > maxBoxesInRow) continue;
    std::map<std::string, std::size_t> indexes;
    std::vector<std::vector<NodeIndex>> parts;
    for (const NodeIndex node : row.nodes) {
      const auto [entry, isNew] = indexes.try_emplace(keyOf(dag.nodes[node].name), parts.size());
      if (isNew) parts.emplace_back();
      parts[entry->second].push_back(node);
    }
    return parts;
  }
  return {row.nodes};
}

// For each box, those that have a parent of one of its nodes.
std::vector<BoxSet> parentsOfBoxes(const Dag& dag, const std::vector<Box>& boxes) {
  std::vector<std::size_t> boxOf(dag.nodes.size());
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    for (const NodeIndex node : boxes[box].nodes) boxOf[node] = box;
  }
  std::vector<BoxSet> parents(boxes.size());
  for (const Link& link : dag.links) {
    BoxSet above;
    for (const NodeIndex parent : link.parents) above.set(boxOf[parent]);
    for (const NodeIndex child : link.children) parents[boxOf[child]] |= above;
  }
  return parents;
}

}  // namespace

std::vector<Box> outlineOf(const Dag& dag) {
  std::vector<Box> boxes;
  for (std::size_t index = 0; const OutlineRow& row : rowsOfOutline(dag)) {
    for (std::vector<NodeIndex>& nodes : divideRow(dag, row)) {
      std::string label = labelOfBox(dag, nodes);
      boxes.push_back({std::move(label), index, row.layers, std::move(nodes)});
    }
    ++index;
  }
  const std::vector<BoxSet> parents = parentsOfBoxes(dag, boxes);
  std::vector<BoxSet> ancestors(boxes.size());
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    // The later first, since only those can come after the others.
    for (std::size_t parent = box; parent-- > 0;) {
      if (!parents[box][parent] || ancestors[box][parent]) continue;
      boxes[box].parents.push_back(parent);
      ancestors[box] |= ancestors[parent];
      ancestors[box].set(parent);
    }
    std::ranges::reverse(boxes[box].parents);
  }
  return boxes;
}

}  // namespace gangway::dag
