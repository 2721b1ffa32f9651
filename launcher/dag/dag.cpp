#include "launcher/dag/dag.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text/error.hpp"

namespace gangway::dag {
namespace {

std::uint64_t countChildren(const Dag& dag, const std::vector<LinkIndex>& out) {
  const auto size = [&](LinkIndex link) { return dag.links[link].children.size(); };
  const LinkIndex largest = *std::ranges::max_element(out, {}, size);
  const std::vector<NodeIndex>& most = dag.links[largest].children;
  std::vector<NodeIndex> others;
  for (const LinkIndex link : out) {
    if (link == largest) continue;
    for (const NodeIndex child : dag.links[link].children) {
      if (!std::ranges::binary_search(most, child)) others.push_back(child);
    }
  }
  std::ranges::sort(others);
  return most.size() + others.size() - std::ranges::unique(others).size();
}

// `waiting` counts each node's links that no order satisfies. Each such node has such a parent.
[[noreturn]] void reportCycle(const Dag& dag, const std::vector<std::size_t>& waiting) {
  constexpr std::size_t mostNamed = 12;
  const auto isLeft = [&](NodeIndex node) { return waiting[node] > 0; };
  struct Edge {
    NodeIndex child;
    LinkIndex link;
  };
  std::vector<Edge> path;
  std::unordered_map<NodeIndex, std::size_t> seen;
  NodeIndex node = 0;
  while (!isLeft(node)) ++node;
  while (seen.emplace(node, path.size()).second) {
    for (const LinkIndex link : dag.nodes[node].in) {
      const auto parent = std::ranges::find_if(dag.links[link].parents, isLeft);
      if (parent == dag.links[link].parents.end()) continue;
      path.push_back({node, link});
      node = *parent;
      break;
    }
  }
  path.erase(path.begin(), path.begin() + static_cast<std::ptrdiff_t>(seen.at(node)));
  std::ranges::reverse(path);
  // The cycle is told so that it ends with the line that was read last.
  std::ranges::rotate(path, std::ranges::max_element(path, {}, &Edge::link) + 1);
  std::string names = dag.nodes[path.back().child].name;
  for (std::size_t at = 0; at < path.size(); ++at) {
    if (at < mostNamed || at + 1 == path.size()) names += " -> " + dag.nodes[path[at].child].name;
    if (at == mostNamed && at + 1 < path.size()) names += " -> ...";
  }
  const Link& last = dag.links[path.back().link];
  throw Error(
      fmt::format("{}:{}: this line closes a cycle, so none of its nodes could start: {}; remove one of "
                  "these dependencies",
                  *last.file, last.line, names));
}

}  // namespace

std::uint64_t countEdges(const Dag& dag) {
  // The nodes of a layer have the same links.
  std::map<std::vector<LinkIndex>, std::uint64_t> known;
  std::uint64_t edges = 0;
  for (const Node& node : dag.nodes) {
    if (node.out.size() == 1) edges += dag.links[node.out.front()].children.size();
    if (node.out.size() < 2) continue;
    const auto [count, isNew] = known.try_emplace(node.out);
    if (isNew) count->second = countChildren(dag, node.out);
    edges += count->second;
  }
  return edges;
}

std::vector<std::uint32_t> layersOf(const Dag& dag) {
  std::vector<std::size_t> waiting;
  std::vector<NodeIndex> free;
  for (const Node& node : dag.nodes) {
    if (node.in.empty()) free.push_back(static_cast<NodeIndex>(waiting.size()));
    waiting.push_back(node.in.size());
  }
  std::vector<std::size_t> arrived(dag.links.size());
  std::vector<std::uint32_t> layers(dag.nodes.size());
  // First in, first out: a node is freed by a parent of the deepest layer among its parents.
  for (std::size_t next = 0; next < free.size(); ++next) {
    const NodeIndex node = free[next];
    for (const LinkIndex link : dag.nodes[node].out) {
      if (++arrived[link] < dag.links[link].parents.size()) continue;
      for (const NodeIndex child : dag.links[link].children) {
        if (--waiting[child] > 0) continue;
        layers[child] = layers[node] + 1;
        free.push_back(child);
      }
    }
  }
  if (free.size() < dag.nodes.size()) reportCycle(dag, waiting);
  return layers;
}

std::string parentNames(const Dag& dag, const Node& node) {
  constexpr std::size_t mostBytes = 2000;
  std::set<NodeIndex> parents;
  std::size_t bytes = 0;
  for (const LinkIndex link : node.in) {
    if (dag.links[link].parents.size() > mostBytes / 2) return {};
    for (const NodeIndex parent : dag.links[link].parents) {
      if (parents.insert(parent).second) bytes += dag.nodes[parent].name.size() + 1;
      if (bytes > mostBytes) return {};
    }
  }
  std::string names;
  for (const NodeIndex parent : parents)
    names.append(names.empty() ? "" : ",").append(dag.nodes[parent].name);
  return names;
}

}  // namespace gangway::dag
