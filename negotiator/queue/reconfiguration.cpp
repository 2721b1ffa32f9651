// Changes after which the policy is built anew: other settings, and fewer nodes.
#include "core/model/local_universe.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {

void Queue::rebuildPolicy(const PoolConfig& config, Time now) {
  sharing_.reset(now);
  std::vector<const NodeOffer*> offers;
  for (const auto& [name, node] : nodeTable_.nodes()) offers.push_back(&node.record.offer);
  std::vector<Policy::Placed> placed;
  for (const auto& [id, entry] : table_.clusters()) {
    for (const Span& job : table_.within(entry.all())) {
      if (const JobState& state = *job.state; state.placed && !isLocal(*job.cluster))
        placed.push_back(
            {{job.cluster, job.range, state.changes}, state.attempt->placement, state.attempt->stayBegan()});
    }
  }
  changePolicy().reconfigure(config, offers, placed, now);
}

void Queue::reconfigure(const PoolConfig& config, Time now) {
  rebuildPolicy(config, now);
  dispatcher_.setGrace(config.killGrace);
  dispatcher_.setWatch(config.watch);
  lifeCycle_.setGrace(config.killGrace);
}

void Queue::forgetRetiredNodes(Time now) {
  std::vector<std::string> nodes = nodeTable_.retired();
  std::erase_if(nodes, [this](const std::string& node) { return dispatcher_.involves(node); });
  if (nodes.empty()) return;
  for (const std::string& node : nodes) {
    policy_.resume(node, now);
    nodeTable_.forget(node);
    decisions_.push_back("node " + node + " is forgotten");
  }
  rebuildPolicy(policy_.config(), now);
}

}  // namespace gangway
