#include "negotiator/policy/profile.hpp"

#include <utility>

namespace gangway::policy {
namespace {

// As if all its nodes were like the one on which that comes to the least. Nothing if no node suits it.
std::optional<Amounts> leastHeldBy(const Part& part, const Pool& pool) {
  std::optional<Amounts> least;
  for (const Node& node : pool.nodes()) {
    std::int64_t each = std::min(part.slotsIn(node, node.total, When::later), part.slots);
    if (part.perNode > 0) each = each < std::min(part.perNode, part.slots) ? 0 : std::min(each, part.perNode);
    if (each == 0) continue;
    Amounts held;
    held.add(part.taken(node, each, When::now), part.slots / each);
    if (part.slots % each > 0) held += part.taken(node, part.slots % each, When::now);
    least = least ? least->lowerTo(held) : held;
  }
  return least;
}

}  // namespace

double Profile::Use::with(const Amounts& held) const {
  switch (limit->measure) {
    case Limit::Measure::cpus:
      return static_cast<double>(held.cpus);
    case Limit::Measure::gpus:
      return static_cast<double>(held.gpus);
    case Limit::Measure::memory:
      return static_cast<double>(held.memory);
    case Limit::Measure::jobs:
      return 1;
    case Limit::Measure::units:
      break;
  }
  return units;
}

const Amounts& Profile::leastHeld(const Pool& pool) const {
  const auto dependsOnNode = [](const Part& part) {
    return part.exclusive || part.nodeDemand || part.matcher->traits().nodeSized;
  };
  if (std::ranges::none_of(autocluster->parts, dependsOnNode)) return autocluster->demand;
  if (std::exchange(knownLeastAt, pool.version()) == pool.version()) return knownLeast;
  knownLeast = autocluster->demand;
  // Parts may share their nodes.
  for (const Part& part : autocluster->parts) knownLeast.raiseTo(leastHeldBy(part, pool).value_or(Amounts()));
  return knownLeast;
}

bool Profile::sharesLimits() const {
  return std::ranges::any_of(uses, [](const Use& use) { return !use.limit->ofEachJob; });
}

const Profile::Use* Profile::exhaustedBy(const Amounts& held) const {
  for (const Use& use : uses) {
    const double amount = use.with(held);
    if (amount > 0 && !use.limit->hasRoomFor(amount)) return &use;
  }
  return nullptr;
}

const Profile::Use* Profile::exceeded(const Pool& pool) const {
  for (const Use& use : uses) {
    if (use.with(leastHeld(pool)) > use.limit->capacity) return &use;
  }
  return nullptr;
}

void Profile::countAsUsed(const Amounts& held, double sign) const {
  for (const Use& use : uses) {
    if (!use.limit->ofEachJob) use.limit->used += sign * use.with(held);
  }
}

void Profile::countAsKept(const Amounts& held) const {
  for (const Use& use : uses) {
    if (!use.limit->ofEachJob) use.limit->kept += use.with(held);
  }
}

}  // namespace gangway::policy
