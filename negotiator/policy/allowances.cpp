#include "negotiator/policy/allowances.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>

namespace gangway {

std::string TooCostly::text() const {
  return (attribute.empty() ? "its expressions are" : "its expression " + attribute + " is") +
         " too costly to evaluate";
}

std::size_t Allowances::drawn(ClusterId cluster, Time now) const {
  const auto found = debts_.find(cluster);
  if (found == debts_.end()) return 0;
  const auto [steps, since] = found->second;
  const auto passed = std::max(now - since, Duration::zero()) / std::chrono::milliseconds(1);
  return steps - std::min(steps, static_cast<std::size_t>(passed) * (reserveStepsPerSecond / 1000));
}

void Allowances::settle(ClusterId cluster, std::size_t steps, std::size_t grant, Time now) {
  const std::size_t owed = drawn(cluster, now) + steps;
  if (owed <= grant) return forget(cluster);
  if (debts_.size() >= sweepAt_) {
    for (auto at = debts_.begin(); at != debts_.end();)
      at = drawn(at->first, now) == 0 ? debts_.erase(at) : std::next(at);
    sweepAt_ = 2 * debts_.size() + 64;
  }
  Debt& debt = debts_[cluster];
  // Matching goes by a clock that may lag behind.
  debt = {std::min(owed - grant, reserveSteps), std::max(debt.since, now)};
}

}  // namespace gangway
