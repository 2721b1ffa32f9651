#include "negotiator/policy/intruders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace gangway::policy {
namespace {

bool isIntruder(const RunningJob& job, const LiveReservation& reservation) {
  return job.limit == never && !job.evicted && job.started > reservation.terms.made &&
         !std::ranges::binary_search(job.profile->admittedTo, reservation.id);
}

// The buckets of the reservation's own users that wait for room and nothing else.
std::vector<Bucket*> claimantsOf(State& state, const LiveReservation& reservation) {
  constexpr std::size_t mostClaimants = 16;
  std::vector<Bucket*> claimants;
  for (const auto& [number, account] : state.accounts.active()) {
    if (account->waiting == 0) continue;
    for (const BackfillCandidate& candidate : state.shortlist(*account)) {
      const Profile& profile = *candidate.bucket->profile;
      if (std::ranges::binary_search(profile.admittedTo, reservation.id) &&
          profile.exhausted(state.pool) == nullptr && state.isFeasible(*profile.autocluster)) {
        claimants.push_back(candidate.bucket);
      }
      if (claimants.size() == mostClaimants) return claimants;
    }
  }
  return claimants;
}

}  // namespace

void evictIntruders(State& state, Decisions& decisions, Time now) {
  for (const auto& [name, reservation] : state.pool.advanceReservations()) {
    if (!reservation.inForce) continue;
    std::vector<const Allocation*> intruding;
    for (const std::string& nodeName : reservation.terms.nodes) {
      const Node* node = state.pool.find(nodeName);
      if (node == nullptr || !node->inService) continue;
      for (const Allocation* allocation : node->allocations) {
        if (isIntruder(*allocation->job, reservation)) intruding.push_back(allocation);
      }
    }
    if (intruding.empty()) continue;
    const std::vector<Bucket*> claimants = claimantsOf(state, reservation);
    for (const Allocation* allocation : intruding) {
      RunningJob& job = *allocation->job;
      const auto wantsNode = [&](const Bucket* bucket) {
        return bucket->autocluster().suits(*allocation->node);
      };
      if (job.evicted || std::ranges::none_of(claimants, wantsNode)) continue;
      const std::string reason =
          fmt::format("it has no time limit, and ran into the reservation {} on {}, for which a job waits",
                      name, allocation->node->name);
      state.running.evict(job);
      decisions.evictions.push_back({job.id, state.config.killGrace, reason});
      decisions.log.push_back(fmt::format("evict {} of {} after {}: {}", job.id.text(), job.account().user,
                                          formatDuration(now - job.started), reason));
    }
  }
}

}  // namespace gangway::policy
