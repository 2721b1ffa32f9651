#include "negotiator/policy/autocluster.hpp"

#include <bit>

namespace gangway::policy {

const Amounts& Part::demandOn(const Node& node) const {
  if (!matcher->traits().nodeSized) return demand;
  const MatchResult& matchResult = matcher->matchResult(node);
  return matchResult.demand ? *matchResult.demand : demand;
}

std::int64_t Part::countSlots(const Node& node, const Amounts& room, When when) const {
  if (exclusive && room.cpus < node.total.cpus) return 0;
  if (!matcher->mayMatch(node) || (!avoided.empty() && avoided.contains(node.name))) return 0;
  const MatchResult& matchResult = matcher->matchResult(node);
  if (!matchResult.matches) return 0;
  const Amounts& each = matchResult.demand ? *matchResult.demand : demand;
  const std::int64_t count = nodeDemand ? (Amounts(room) -= *nodeDemand).slotsOf(each) : room.slotsOf(each);
  const std::int64_t nodeGpus = nodeDemand ? nodeDemand->gpus : 0;
  if (each.gpus + nodeGpus == 0) return count;
  const std::int64_t usable = when == When::now
                                  ? std::popcount(node.freeSet.gpus & matchResult.gpus)
                                  : room.gpus - node.total.gpus + std::popcount(matchResult.gpus);
  if (usable < nodeGpus) return 0;
  return each.gpus == 0 ? count : std::min((usable - nodeGpus) / each.gpus, count);
}

Amounts Part::taken(const Node& node, std::int64_t count, When when) const {
  if (exclusive) return node.total;
  Amounts amounts;
  amounts.add(demandOn(node), count);
  if (nodeDemand && count > 0) amounts += *nodeDemand;
  // To be sure of GPUs that meet RequireGPUs, a reservation keeps as many more as there are others.
  if (when == When::later && amounts.gpus > 0) {
    amounts.gpus += node.total.gpus - std::popcount(matcher->matchResult(node).gpus);
  }
  return amounts;
}

bool Autocluster::suits(const Node& node) const {
  return flaw.empty() && std::ranges::any_of(parts, [&](const Part& part) {
           return part.slotsIn(node, node.total, When::later) > 0;
         });
}

const TooCostly* Autocluster::tooCostly() const {
  if (unreadable) return &*unreadable;
  for (const Part& part : parts) {
    if (const auto& cost = part.matcher->tooCostly()) return &*cost;
  }
  return nullptr;
}

Amounts Autocluster::leastSlot() const {
  Amounts least = parts.front().demand;
  for (const Part& part : parts) least.lowerTo(part.demand);
  return least;
}

std::vector<Allocation> allocationsOf(const Autocluster& autocluster, const Layout& layout, When when) {
  std::vector<Allocation> allocations;
  allocations.reserve(layout.size());
  std::unordered_map<const Node*, std::size_t> shared;
  for (const auto& [node, part, slots] : layout) {
    const std::size_t at = autocluster.parts.size() == 1
                               ? allocations.size()
                               : shared.emplace(node, allocations.size()).first->second;
    if (at == allocations.size()) allocations.push_back({.node = node});
    allocations[at].amounts += autocluster.parts[part].taken(*node, slots, when);
    allocations[at].amounts.lowerTo(node->total);
  }
  return allocations;
}

}  // namespace gangway::policy
