#include "mpi/steps/step_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "core/text/error.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "mpi/steps/rank_binding.hpp"

namespace gangway::mpi {
namespace {

using RankCounts = std::vector<std::int64_t>;
using steps::StepRequest;

Topology topologyOfShare(const NodeShare& share) {
  Topology topology;
  for (const CpuShare& cpu : share.cpus)
    topology.cpus.push_back({{}, cpu.core, cpu.cache, cpu.numa, cpu.package});
  for (const GpuShare& gpu : share.gpus) topology.gpus.push_back({.nearNuma = gpu.nearNuma});
  return topology;
}

std::int64_t sumOf(const RankCounts& counts) {
  return std::reduce(counts.begin(), counts.end());
}

bool takesAllSlots(const StepRequest& request) {
  return !request.ranks && !request.nodes && !request.ranksPerNode;
}

std::vector<std::size_t> roomiestFirst(const RankCounts& capacities) {
  std::vector<std::size_t> order(capacities.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t node) { return capacities[node]; });
  return order;
}

// Whole nodes, the roomiest first, and the rest on the fullest one that holds it.
std::optional<RankCounts> packRanks(std::int64_t ranks, RankCounts capacities) {
  if (sumOf(capacities) < ranks) return std::nullopt;
  RankCounts counts(capacities.size());
  for (const std::size_t node : roomiestFirst(capacities)) {
    if (capacities[node] >= ranks) break;
    counts[node] = std::exchange(capacities[node], 0);
    ranks -= counts[node];
  }
  const auto fullest = std::ranges::min_element(
      capacities, {}, [ranks](std::int64_t room) { return room < ranks ? INT64_MAX : room; });
  counts[static_cast<std::size_t>(fullest - capacities.begin())] = ranks;
  return counts;
}

// As evenly as their room allows, over exactly so many nodes.
std::optional<RankCounts> spreadRanks(std::int64_t ranks, std::int64_t nodes, const RankCounts& capacities) {
  if (nodes > std::ssize(capacities)) return std::nullopt;
  std::vector<std::size_t> chosen = roomiestFirst(capacities);
  chosen.resize(static_cast<std::size_t>(nodes));
  RankCounts counts(capacities.size());
  for (; !chosen.empty(); chosen.pop_back()) {
    const std::size_t node = chosen.back();
    counts[node] = std::min(capacities[node], ranks / std::ssize(chosen));
    if (counts[node] == 0) return std::nullopt;
    ranks -= counts[node];
  }
  return ranks == 0 ? std::optional(counts) : std::nullopt;
}

}  // namespace

StepLayout::StepLayout(const GangPlan& job, std::vector<NodeShare> shares)
    : names_(job.nodes),
      shares_(std::move(shares)),
      slots_(job.nodes.size()),
      requested_{job.requestCpus, job.requestGpus} {
  for (const NodeIndex node : job.nodeOfRank) ++slots_.at(node);
  for (const NodeShare& share : shares_) {
    const Carver& carver = carvers_.emplace_back(topologyOfShare(share), 0);
    idle_.push_back({carver.idle(), std::ssize(share.cpus), share.memory});
  }
}

std::vector<bool> StepLayout::eligibleFor(const StepRequest& request) const {
  std::vector<bool> eligible(names_.size(), request.nodeList.empty());
  for (const std::string& name : request.nodeList) {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) {
      throw Error(
          fmt::format("the job has no node {:.80}; choose among {:.200}", name, foldNodeList(names_)));
    }
    eligible[static_cast<std::size_t>(found - names_.begin())] = true;
  }
  for (const std::string& name : request.excludedNodes) {
    if (const auto found = std::ranges::find(names_, name); found != names_.end())
      eligible[static_cast<std::size_t>(found - names_.begin())] = false;
  }
  return eligible;
}

// A step on all slots also shares out what they hold beyond the job's request, as on an exclusive node.
StepLayout::RankSize StepLayout::sizeOn(NodeIndex node, const StepRequest& request) const {
  RankSize size = requested_;
  if (takesAllSlots(request))
    size = {std::ssize(shares_[node].cpus) / slots_[node], std::ssize(shares_[node].gpus) / slots_[node]};
  return {std::max<std::int64_t>(request.cpus.value_or(size.cpus), 1),
          request.shareGpus ? 0 : request.gpus.value_or(size.gpus)};
}

StepLayout::Counts StepLayout::capacities(const StepRequest& request, const JobRoom& room,
                                          std::int64_t rounds) const {
  const std::vector<bool> eligible = eligibleFor(request);
  Counts counts(names_.size());
  for (NodeIndex node = 0; node < names_.size(); ++node) {
    if (!eligible[node]) continue;
    const RankSize size = sizeOn(node, request);
    std::int64_t count = room[node].cpus / size.cpus;
    if (size.gpus > 0) count = std::min(count, std::popcount(room[node].set.gpus) / size.gpus);
    if (request.memory > MiB{}) count = std::min(count, room[node].memory.count / request.memory->count);
    counts[node] = std::min(count * rounds, request.ranksPerNode.value_or(INT64_MAX));
  }
  return counts;
}

std::optional<StepLayout::Counts> StepLayout::countsFor(const StepRequest& request, const JobRoom& room,
                                                        std::int64_t rounds) const {
  const Counts free = capacities(request, room, rounds);
  const auto withinSlots = [&](Counts counts) {
    for (std::size_t node = 0; node < counts.size(); ++node)
      counts[node] = std::min(counts[node], slots_[node] * rounds);
    return counts;
  };
  if (takesAllSlots(request)) {
    const Counts all = withinSlots(capacities(request, idle_, 1));
    return sumOf(all) > 0 && std::ranges::equal(all, free, std::less_equal{}) ? std::optional(all)
                                                                              : std::nullopt;
  }
  const std::int64_t eligible = std::ranges::count(eligibleFor(request), true);
  std::optional<std::int64_t> nodes = request.nodes;
  if (!nodes && !request.ranks) nodes = eligible;
  const std::int64_t ranks = request.ranks ? *request.ranks : *nodes * request.ranksPerNode.value_or(1);
  if (!nodes && !request.nodeList.empty()) nodes = std::min(eligible, ranks);
  if (nodes > ranks) {
    throw Error(fmt::format("{} in all are too few for {} nodes; ask for more ranks, or fewer nodes",
                            counted(ranks, "rank"), *nodes));
  }
  if (ranks < 1 || nodes == 0) return std::nullopt;
  const auto lay = [&](const Counts& limits) {
    return nodes ? spreadRanks(ranks, *nodes, limits) : packRanks(ranks, limits);
  };
  const auto modest = lay(withinSlots(free));
  return modest ? modest : lay(free);
}

std::optional<std::vector<StepSlot>> StepLayout::place(const StepRequest& request, const JobRoom& room,
                                                       std::int64_t rounds) const {
  const auto counts = countsFor(request, room, rounds);
  return counts ? std::optional(carve(request, room, *counts)) : std::nullopt;
}

std::vector<StepSlot> StepLayout::firstSlots(const StepRequest& request) const {
  Counts counts = capacities(request, idle_, 1);
  std::int64_t left = request.ranks.value_or(1);
  for (std::size_t node = 0; node < counts.size(); ++node) {
    counts[node] = std::min({counts[node], slots_[node], left});
    left -= counts[node];
  }
  return carve(request, idle_, counts);
}

std::vector<StepSlot> StepLayout::carve(const StepRequest& request, const JobRoom& room,
                                        const Counts& counts) const {
  const Counts perRound = capacities(request, room, 1);
  // Each with its number on its node.
  std::vector<std::pair<std::int64_t, StepSlot>> placed;
  for (NodeIndex node = 0; node < names_.size(); ++node) {
    const RankSize size = sizeOn(node, request);
    for (std::int64_t local = 0; local < counts[node];) {
      FreeSet free = room[node].set;
      const auto count = static_cast<std::size_t>(std::min(counts[node] - local, perRound[node]));
      for (auto& [cpus, gpus] :
           carvers_[node].carve(free, count, static_cast<std::size_t>(size.cpus),
                                static_cast<std::size_t>(size.gpus), ~GpuSet{0}, request.mapping.spread)) {
        placed.emplace_back(local++, StepSlot{node, std::move(cpus), std::move(gpus)});
      }
    }
  }
  if (request.mapping.distribution == Mapping::Distribution::cyclic)
    std::ranges::stable_sort(placed, {}, [](const auto& entry) { return entry.first; });
  std::vector<StepSlot> slots;
  slots.reserve(placed.size());
  for (auto& [local, slot] : placed) slots.push_back(std::move(slot));
  return slots;
}

void StepLayout::take(JobRoom& room, const std::vector<StepSlot>& slots, const StepRequest& request,
                      int sign) {
  for (const StepSlot& slot : slots) {
    NodeRoom& node = room.at(slot.node);
    for (const std::uint32_t cpu : slot.cpus) node.set.cpus.at(cpu) = sign < 0;
    for (const std::uint32_t gpu : slot.gpus) node.set.gpus ^= GpuSet{1} << gpu;
    node.cpus -= sign * std::ssize(slot.cpus);
    node.memory.count -= sign * request.memory.value_or(MiB{}).count;
  }
}

StepRequest StepLayout::fittedToLauncher(StepRequest request) const {
  if (request.ranks && *request.ranks < sumOf(slots_)) return request;
  if (request.ranks > sumOf(slots_)) {
    // Its ranks see all of the step's GPUs on their node in any case.
    request.shareGpus = true;
    for (request.cpus = requested_.cpus; request.cpus > 0; --*request.cpus) {
      if (countsFor(request, idle_, 1)) return request;
    }
  }
  // Whether to start more ranks than there are cores is for the launcher to say.
  return {.kind = request.kind, .name = request.name, .mapping = request.mapping, .overlap = request.overlap};
}

std::string StepLayout::shortfall(const StepRequest& request) const {
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
  MiB memory;
  for (const NodeShare& share : shares_) {
    cpus += std::ssize(share.cpus);
    gpus += std::ssize(share.gpus);
    memory += share.memory;
  }
  const RankSize size = sizeOn(0, request);
  std::string each = counted(size.cpus, "core");
  if (size.gpus > 0) each += ", " + counted(size.gpus, "GPU");
  if (request.memory) each += ", " + formatSize(*request.memory);
  return fmt::format(
      "the step can never start: it asks for {}{}{} with {} each, and the job has {}, {} and {} on {}; ask "
      "for "
      "less, or queue a larger job",
      request.ranks ? counted(*request.ranks, "rank") : "ranks",
      request.nodes ? " on " + counted(*request.nodes, "node") : "",
      request.ranksPerNode ? fmt::format(", {} to a node,", *request.ranksPerNode) : "", each,
      counted(cpus, "core"), counted(gpus, "GPU"), formatSize(memory), counted(std::ssize(names_), "node"));
}

std::uint32_t StepLayout::universeOf(const std::vector<StepSlot>& slots) const {
  std::size_t count = 0;
  for (const NodeShare& share : shares_) count += share.cpus.size() / slots.front().cpus.size();
  return static_cast<std::uint32_t>(std::max(count, slots.size()));
}

std::string StepLayout::mapOf(const std::vector<StepSlot>& slots, Mapping::Bind bind) const {
  std::map<NodeIndex, Indexes> all;
  for (const StepSlot& slot : slots)
    all[slot.node].insert(all[slot.node].end(), slot.cpus.begin(), slot.cpus.end());
  std::string text;
  for (std::uint32_t rank = 0; const StepSlot& slot : slots) {
    const NodeShare& share = shares_[slot.node];
    text += mapLine(rank++, names_[slot.node], share, slot.cpus, slot.gpus,
                    boundThreads(share, slot.cpus, all[slot.node], bind));
  }
  return text;
}

}  // namespace gangway::mpi
