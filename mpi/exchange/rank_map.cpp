#include "mpi/exchange/rank_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::mpi {

std::vector<NodeIndex> allNodes(const GangPlan& plan) {
  std::vector<NodeIndex> nodes(plan.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

GangPlan planOnNodes(const GangPlan& job, std::string name, const std::vector<NodeIndex>& nodeOfRank) {
  GangPlan plan{.name = std::move(name),
                .gpus = job.gpus,
                .sessionDirectory = job.sessionDirectory,
                .pretend = job.pretend,
                .oneHost = job.oneHost,
                .tune = job.tune,
                .batch = job.batch,
                .share = job.share};
  const std::set<NodeIndex> nodes(nodeOfRank.begin(), nodeOfRank.end());
  plan.jobNodes.assign(nodes.begin(), nodes.end());
  const auto indexOf = [&](NodeIndex node) {
    const auto found =
        nodes.contains(node) ? std::ranges::lower_bound(plan.jobNodes, node) : plan.jobNodes.end();
    return static_cast<NodeIndex>(found - plan.jobNodes.begin());
  };
  for (const NodeIndex node : nodes) plan.nodes.push_back(job.nodes.at(node));
  for (const NodeIndex node : nodeOfRank) plan.nodeOfRank.push_back(indexOf(node));
  plan.self = indexOf(job.self);
  return plan;
}

std::uint32_t launchedInSlot(const GangPlan& plan) {
  return plan.batch ? 1 : plan.cpusPerSlot;
}

std::vector<NodeIndex> nodesOfRanks(const GangPlan& plan, const std::vector<std::uint32_t>& ranks) {
  std::set<NodeIndex> nodes;
  for (const std::uint32_t rank : ranks) {
    if (rank >= plan.nodeOfRank.size()) throw Error(fmt::format("the gang has no rank {}", rank));
    nodes.insert(plan.nodeOfRank[rank]);
  }
  return {nodes.begin(), nodes.end()};
}

std::string ranksByNode(const GangPlan& plan) {
  std::vector<std::string> lists(plan.nodes.size());
  for (std::size_t rank = 0; rank < plan.nodeOfRank.size(); ++rank) {
    std::string& list = lists.at(plan.nodeOfRank[rank]);
    list += (list.empty() ? "" : ",") + std::to_string(rank);
  }
  return join(lists, ";");
}

std::string processMapping(const GangPlan& plan) {
  struct Block {
    NodeIndex first;
    std::uint32_t nodes;
    std::uint32_t ranksOnEach;
  };
  std::vector<Block> runs;
  for (const NodeIndex node : plan.nodeOfRank) {
    if (runs.empty() || runs.back().first != node) runs.push_back({node, 1, 0});
    ++runs.back().ranksOnEach;
  }
  std::vector<Block> blocks;
  for (const Block& run : runs) {
    const bool continues = !blocks.empty() && blocks.back().first + blocks.back().nodes == run.first &&
                           blocks.back().ranksOnEach == run.ranksOnEach;
    if (continues) ++blocks.back().nodes;
    if (!continues) blocks.push_back(run);
  }
  std::string text = "(vector";
  for (const Block& block : blocks)
    text += fmt::format(",({},{},{})", block.first, block.nodes, block.ranksOnEach);
  return text + ")";
}

std::string hostFile(const GangPlan& plan, std::string_view separator) {
  std::vector<std::uint64_t> cpus(plan.nodes.size());
  for (const NodeIndex node : plan.nodeOfRank) cpus.at(node) += launchedInSlot(plan);
  std::string text;
  for (const NodeIndex node : allNodes(plan))
    text += fmt::format("{}{}{}\n", plan.nodes[node], separator, cpus[node]);
  return text;
}

std::string hostOfEachCpu(const GangPlan& plan) {
  std::string text;
  for (const NodeIndex node : plan.nodeOfRank) {
    for (std::uint32_t cpu = 0; cpu < launchedInSlot(plan); ++cpu) text += plan.nodes.at(node) + "\n";
  }
  return text;
}

}  // namespace gangway::mpi
