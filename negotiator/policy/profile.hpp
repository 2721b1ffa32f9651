// All that the policy reads from a job's ad. Jobs that it cannot tell apart share one Profile.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "negotiator/policy/accounts.hpp"
#include "negotiator/policy/autocluster.hpp"
#include "negotiator/policy/run_times.hpp"

namespace gangway::policy {

// One number orders a user's jobs: by their queues' priority, which is the tier, and then by their own.
inline constexpr std::int64_t tierSpan = std::int64_t{1} << 40;
inline std::int64_t priorityIn(std::int64_t tier, std::int64_t own) {
  return tier * tierSpan + std::clamp(own, -tierSpan / 2, tierSpan / 2 - 1);
}
inline std::int64_t tierOf(std::int64_t priority) {
  return (priority + tierSpan / 2) >> 40;
}

struct Profile {
  struct Use {
    Limit* limit = nullptr;
    // The job's units of a concurrency limit. A cap counts what the job holds instead.
    double units = 0;

    double with(const Amounts& held) const;
  };

  std::shared_ptr<Autocluster> autocluster;
  Account* account = nullptr;
  // priorityIn().
  std::int64_t priority = 0;
  // The shortest of the hard limits that it declares.
  std::optional<Duration> limit;
  Lineage lineage{};
  std::vector<Use> uses;
  // So many of the first uses are those of every job of its account.
  std::size_t usesOfAccount = 0;
  // The ids of the advance reservations that are for it, in order.
  std::vector<std::uint32_t> admittedTo;

  // For leastHeld() alone.
  mutable Amounts knownLeast;
  mutable std::optional<std::uint64_t> knownLeastAt;

  std::int64_t tier() const { return tierOf(priority); }
  // What the job would hold on the nodes that suit it best. With whole nodes, or requests that depend on the
  // node, that is more than its demand.
  const Amounts& leastHeld(const Pool& pool) const;
  // Whether it competes with other jobs for anything but nodes.
  bool sharesLimits() const;

  // The first limit that has too little left for the job.
  const Use* exhaustedBy(const Amounts& held) const;
  const Use* exhausted(const Pool& pool) const {
    return uses.empty() ? nullptr : exhaustedBy(leastHeld(pool));
  }
  // The first limit that is too small for the job even with no other job running.
  const Use* exceeded(const Pool& pool) const;

  // `sign` is -1 for a job that ends.
  void countAsUsed(const Amounts& held, double sign) const;
  void countAsKept(const Amounts& held) const;
};

}  // namespace gangway::policy
