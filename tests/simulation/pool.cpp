#include "tests/simulation/pool.hpp"

#include <algorithm>
#include <utility>

#include "core/model/ad_text.hpp"

namespace gangway::simulation {

Cluster singleJobs(std::uint32_t rows, AdText attributes) {
  attributes.insert({{"JobUniverse", "5"},
                     {"Cmd", "\"/bin/true\""},
                     {"Iwd", "\"/\""},
                     {"RequestCpus", "1"},
                     {"RequestMemory", "1"},
                     {"Requirements", "true"}});
  return {.rows = rows, .common = std::make_shared<classad::Ad>(adFromText(attributes))};
}

Cluster gangJob(std::size_t nodes, AdText attributes) {
  const std::string count = std::to_string(nodes);
  attributes.insert({{"JobUniverse", "11"}, {"MinHosts", count}, {"MaxHosts", count}, {"SlotsPerNode", "1"}});
  return singleJobs(1, std::move(attributes));
}

SimulatedPool::SimulatedPool(World& world, const Shape& shape)
    : storage(world, shape.negotiators > 1), world_(world) {
  const Negotiator::Hooks hooks{[this](const std::string& token) { return submitted_.at(token); },
                                [this](const Negotiator& negotiator) { checkRunning(negotiator); },
                                [this] { phantoms_.clear(); }};
  for (std::size_t i = 1; i <= shape.negotiators; ++i) {
    Negotiator& negotiator = negotiators.emplace_back(world, storage, fmt::format("negotiator{}", i), hooks);
    negotiator.config.jobLease = shape.lease;
    negotiator.config.killGrace = 2s;
    negotiator.start();
  }
  for (std::size_t i = 1; i <= shape.nodes; ++i) {
    Node& node = nodes.emplace_back(world, negotiators, fmt::format("n{}", i));
    if (world.weather != Weather::still)
      node.clock = {world.dice.between(0h, 1h), std::int64_t{995} + world.dice.below(11)};
    node.start();
  }
  for (std::size_t i = 1; i <= shape.submitHosts; ++i)
    submitHosts.emplace_back(world, negotiators, fmt::format("login{}", i)).start();
}

void SimulatedPool::submit(SubmitHost& from, Cluster cluster) {
  const std::string token = fmt::format("submit{}", submitted_.size() + 1);
  submitted_.emplace(token, std::move(cluster));
  from.submit(token);
}

Negotiator* SimulatedPool::leader() {
  const auto found = std::ranges::find_if(negotiators, [](const Negotiator& negotiator) {
    return negotiator.leads() && negotiator.process.awake();
  });
  return found == negotiators.end() ? nullptr : &*found;
}

void SimulatedPool::checkRunning(const Negotiator& negotiator) {
  if (!negotiator.leads()) return;
  // Nobody could have asked meanwhile.
  if (world_.now() - std::exchange(lastCheck_, world_.now()) > 1s) phantoms_.clear();
  const Queue& queue = negotiator.queue();
  // A node's last renewal may arrive just before it would count as silent, and the wait then begins anew.
  const Duration allowed = 2 * queue.roster().terms().silence() + 5s;
  std::map<AttemptId, Duration> phantoms;
  for (auto job = queue.jobs().from({}); job;
       job = queue.jobs().from({job->range.cluster, job->range.end()})) {
    if (job->state->status != JobStatus::running) continue;
    const AttemptId id{job->range.front(), job->state->attempt->number};
    if (std::ranges::any_of(nodes, [id](const Node& node) { return node.worksOn(id); })) continue;
    const auto seen = phantoms_.find(id);
    const Duration since = seen == phantoms_.end() ? world_.now() : seen->second;
    // An ad is slow to make, and most phantoms are just an order or a report on its way.
    if (since + 100ms < world_.now() && queue.jobAd(*job).get("Unconfirmed").isTrue()) continue;
    if (world_.now() - since > allowed) {
      throw Broken(Promise::runningIsRunning,
                   fmt::format("{} has been called running for {} ms, and is on no node", id.text(),
                               (world_.now() - since).count()));
    }
    phantoms[id] = since;
  }
  phantoms_ = std::move(phantoms);
}

std::string SimulatedPool::unfinished() {
  const Negotiator* negotiator = leader();
  if (negotiator == nullptr) return "no negotiator leads";
  for (const SubmitHost& host : submitHosts) {
    if (!host.answeredAll()) return "a submit on " + host.name + " is unanswered";
  }
  if (const auto& spans = storage.stored().spans; !spans.empty())
    return spans.front().range.front().text() + " is still queued";
  for (const Node& node : nodes) {
    if (!node.empty()) return node.name + " still has an attempt";
  }
  const Counters& counters = negotiator->queue().counters();
  return counters.loggedEvent < counters.lastEvent ? "an event is not yet logged" : "";
}

}  // namespace gangway::simulation
