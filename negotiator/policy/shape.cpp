#include "negotiator/policy/shape.hpp"

#include <bit>

namespace gangway::policy {

const Amounts& Part::demandOn(const Node& node) const {
  if (!matcher->traits().nodeSized) return demand;
  const Verdict& verdict = matcher->verdict(node);
  return verdict.demand ? *verdict.demand : demand;
}

std::int64_t Part::countSlots(const Node& node, const Amounts& room, When when) const {
  if (exclusive && room.cpus < node.total.cpus) return 0;
  const Verdict& verdict = matcher->verdict(node);
  if (!verdict.matches) return 0;
  const Amounts& each = verdict.demand ? *verdict.demand : demand;
  const std::int64_t count = room.slotsOf(each);
  if (each.gpus == 0) return count;
  const std::int64_t usable = when == When::now ? std::popcount(node.vacancy.gpus & verdict.gpus)
                                                : room.gpus - node.total.gpus + std::popcount(verdict.gpus);
  return std::clamp<std::int64_t>(usable / each.gpus, 0, count);
}

Amounts Part::taken(const Node& node, std::int64_t count, When when) const {
  if (exclusive) return node.total;
  Amounts amounts;
  amounts.add(demandOn(node), count);
  // To be sure of GPUs that meet RequireGPUs, a reservation keeps as many more as there are others.
  if (when == When::later && amounts.gpus > 0) {
    amounts.gpus += node.total.gpus - std::popcount(matcher->verdict(node).gpus);
  }
  return amounts;
}

bool Shape::suits(const Node& node) const {
  return flaw.empty() && std::ranges::any_of(parts, [&](const Part& part) {
           return part.slotsIn(node, node.total, When::later) > 0;
         });
}

const TooCostly* Shape::tooCostly() const {
  if (unreadable) return &*unreadable;
  for (const Part& part : parts) {
    if (const auto& cost = part.matcher->tooCostly()) return &*cost;
  }
  return nullptr;
}

Amounts Shape::leastSlot() const {
  Amounts least = parts.front().demand;
  for (const Part& part : parts) least.lowerTo(part.demand);
  return least;
}

std::vector<Hold> holdsOf(const Shape& shape, const Layout& layout, When when) {
  std::vector<Hold> holds;
  holds.reserve(layout.size());
  std::unordered_map<const Node*, std::size_t> shared;
  for (const auto& [node, part, slots] : layout) {
    const std::size_t at =
        shape.parts.size() == 1 ? holds.size() : shared.emplace(node, holds.size()).first->second;
    if (at == holds.size()) holds.push_back({.node = node});
    holds[at].amounts += shape.parts[part].taken(*node, slots, when);
    holds[at].amounts.lowerTo(node->total);
  }
  return holds;
}

}  // namespace gangway::policy
