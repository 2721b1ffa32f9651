#include "negotiator/queue/queue.hpp"

namespace gangway {

void Queue::reconfigure(const PoolConfig& config, Time now) {
  std::vector<const NodeOffer*> offers;
  for (const auto& [name, node] : roster_.nodes()) offers.push_back(&node.record.offer);
  std::vector<Policy::Placed> placed;
  for (const auto& [id, entry] : table_.clusters()) {
    for (const Span& job : table_.within(entry.all())) {
      if (const JobState& state = *job.state; state.placed)
        placed.push_back(
            {{job.cluster, job.range, state.changes}, state.attempt->placement, state.attempt->matched});
    }
  }
  changePolicy().reconfigure(config, offers, placed, now);
  dispatcher_.setGrace(config.killGrace);
  lifeCycle_.setGrace(config.killGrace);
}

}  // namespace gangway
