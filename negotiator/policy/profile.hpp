// All that the policy reads from a job's ad. Jobs that it cannot tell apart share one Profile.
#pragma once

#include "negotiator/policy/accounts.hpp"
#include "negotiator/policy/autocluster.hpp"
#include "negotiator/policy/run_times.hpp"

namespace gangway::policy {

struct Profile {
  struct Use {
    Limit* limit = nullptr;
    // The job's units of a concurrency limit. A quota counts the job's CPUs instead.
    double amount = 0;

    double with(std::int64_t cpus) const { return limit->isQuota ? static_cast<double>(cpus) : amount; }
  };

  std::shared_ptr<Autocluster> autocluster;
  Account* account = nullptr;
  std::int64_t priority = 0;
  // The shortest of the hard limits that it declares.
  std::optional<Duration> limit;
  Lineage lineage{};
  std::vector<Use> uses;

  // The first limit that has too little left for the job with that many CPUs.
  const Use* exhausted(std::int64_t cpus) const {
    for (const Use& use : uses) {
      if (use.limit->used + use.limit->kept + use.with(cpus) > use.limit->capacity + 1e-9) return &use;
    }
    return nullptr;
  }

  // The first limit that is too small for the job even with no other job running.
  const Use* exceeded() const {
    for (const Use& use : uses) {
      if (use.with(autocluster->demand.cpus) > use.limit->capacity) return &use;
    }
    return nullptr;
  }
};

}  // namespace gangway::policy
