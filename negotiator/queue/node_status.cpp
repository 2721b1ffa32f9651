// The part of Queue that says how each node stands. Every listing and count of nodes takes it from here.
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {

std::map<std::string, std::vector<JobId>> Queue::undeliveredOutputs() const {
  std::map<std::string, std::vector<JobId>> jobs;
  for (const JobId id : table_.undelivered()) {
    const auto state = table_.find(id).value().state;
    // Its owner may have given them up, and a node keeps them only so long.
    if (state->placed || changedText(*state, attr::undeliveredOn).empty() ||
        advancedAt_ - state->entered > undeliveredLife)
      continue;
    for (const std::string& node : state->attempt->undelivered->nodes) jobs[node].push_back(id);
  }
  return jobs;
}

std::set<std::string> Queue::occupiedNodes() const {
  std::set<std::string> nodes = dispatcher_.involvedNodes();
  // A job has its slots while its directory is looked for, and no attempt yet.
  nodes.merge(policy_.nodesWithJobs());
  for (const auto& [node, jobs] : undeliveredOutputs()) nodes.insert(node);
  return nodes;
}

classad::Ad Queue::nodeAd(const std::string& node, bool occupied) const {
  classad::Ad ad = policy_.nodeAd(node);
  if (!nodeTable_.at(node).link) ad.set(node_attr::state, "Absent");
  std::string status = node_attr::state.of(ad);
  if (status == "Drained" && occupied) status = "Draining";
  if (status != "Absent" && ad.find(node_attr::unhealthyReason) != nullptr) status = "Unhealthy";
  ad.set(node_attr::status, status);
  return ad;
}

std::vector<classad::Ad> Queue::nodeAds() const {
  const std::set<std::string> occupied = occupiedNodes();
  std::vector<classad::Ad> ads;
  ads.reserve(nodeTable_.nodes().size());
  for (const auto& [name, node] : nodeTable_.nodes()) ads.push_back(nodeAd(name, occupied.contains(name)));
  return ads;
}

}  // namespace gangway
