#include "tests/simulation/pool.hpp"

#include <algorithm>
#include <utility>

#include "core/model/ad_text.hpp"
#include "core/os/invariant.hpp"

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
  const Negotiator::Hooks hooks{
      [this](const std::string& token) { return submitted_.at(token); },
      [this](const Negotiator& negotiator) { checkRunning(negotiator); },
      [this](const std::string& node) {
        // Its start is sent again, and may be held up again.
        std::erase_if(phantoms_, [&](const auto& entry) { return entry.second.nodes.contains(node); });
      },
      [this](const std::string& node, Duration sent) {
        for (auto& [id, phantom] : phantoms_) {
          if (sent <= phantom.excusedUntil && phantom.nodes.contains(node)) phantom.heard = world_.now();
        }
      }};
  handleBrokenInvariants([](const std::string& message) { throw Broken(Promise::invariantsHold, message); });
  world.schedule.afterEachStep([this] {
    for (Negotiator& negotiator : negotiators) negotiator.checkInvariants();
  });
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
  // The documented time, which counts from the arrival of a node's last message.
  const Duration allowed = queue.nodeTable().terms().silence();
  // A node to which nothing gets through goes on renewing, ignorant of the start, until it gives up the link.
  const Duration timeoutOfNode = queue.nodeTable().terms().granted() / 2 + 1s;
  std::map<AttemptId, Phantom> phantoms;
  for (auto job = queue.jobs().from({}); job;
       job = queue.jobs().from({job->range.cluster, job->range.end()})) {
    if (job->state->status != JobStatus::running) continue;
    const AttemptId id{job->range.front(), job->state->attempt->number};
    if (std::ranges::any_of(nodes, [id](const Node& node) { return node.worksOn(id); })) continue;
    if (queue.liveFacts(*job, negotiator.now()).unconfirmed) continue;
    Phantom phantom{.excusedUntil = world_.now() + timeoutOfNode, .heard = world_.now()};
    if (auto seen = phantoms_.extract(id)) phantom = std::move(seen.mapped());
    for (const auto& [node, incarnation] : job->state->attempt->incarnations) phantom.nodes.insert(node);
    if (world_.now() - phantom.heard > allowed) {
      throw Broken(
          Promise::runningIsRunning,
          fmt::format(
              "{} is on no node, and is called running {} ms after the last word that could be taken for it",
              id.text(), (world_.now() - phantom.heard).count()));
    }
    phantoms[id] = std::move(phantom);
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
