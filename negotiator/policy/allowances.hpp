// How many steps each cluster's expressions may take (docs/classads.md#what-expressions-may-cost).
//
// Every job or node that is looked at brings a grant of steps. A cluster that needs no more than its grants
// can be of any size. What it needs beyond them comes from a reserve, which fills again with time; when that
// runs out, the cluster is too costly. For example, an expression of 300,000 steps passes for one job, and
// fails at the fourth of a thousand.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/classad/budget.hpp"
#include "core/model/ids.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

inline constexpr std::size_t stepsPerJob = 10'000;
inline constexpr std::size_t stepsPerNode = 3'000;
inline constexpr std::size_t reserveSteps = 1'000'000;
inline constexpr std::size_t reserveStepsPerSecond = 100'000;

struct TooCostly {
  // Empty if no one attribute is to blame.
  std::string attribute;

  // "its expression Rank is too costly to evaluate"
  std::string text() const;
};

class Allowances {
 public:
  // Runs `work` within `grant` and the cluster's reserve. If that was too little, whatever `work` has
  // evaluated means nothing.
  template <class Work>
  std::optional<TooCostly> run(ClusterId cluster, std::size_t grant, Time now, const Work& work) {
    const classad::Budget budget(grant + reserveSteps - drawn(cluster, now));
    work();
    settle(cluster, budget.steps(), grant, now);
    if (!budget.exceeded()) return std::nullopt;
    return TooCostly{budget.culprit()};
  }

  // Fills its reserve.
  void forget(ClusterId cluster) { debts_.erase(cluster); }

 private:
  struct Debt {
    std::size_t steps = 0;
    Time since;
  };

  // How much of the reserve is missing.
  std::size_t drawn(ClusterId cluster, Time now) const;
  void settle(ClusterId cluster, std::size_t steps, std::size_t grant, Time now);

  // Only of the clusters whose reserve is not full.
  std::unordered_map<ClusterId, Debt> debts_;
  // The size at which the debts that time has paid get swept out.
  std::size_t sweepAt_ = 0;
};

}  // namespace gangway
