// A simulated pool (tests/simulation) in which nothing takes any time and nothing fails by itself, with the
// words in which a test of the queue tells its story. A broken promise throws, and so fails the test.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "tests/simulation/pool.hpp"

namespace gangway {

using namespace std::chrono_literals;

class ModelPool {
 public:
  // The nodes are n1, n2 and so on, with two CPUs each.
  explicit ModelPool(std::size_t nodes) : pool_(world_, {.nodes = nodes, .lease = 60s}) { pass(1s); }

  // ---- Users ----
  ClusterId submit(std::uint32_t rows, AdText attributes = {}, const std::string& token = "") {
    return enqueue(simulation::singleJobs(rows, std::move(attributes)), token);
  }
  ClusterId submitGang(std::size_t nodes, AdText attributes = {}) {
    return enqueue(simulation::gangJob(nodes, std::move(attributes)), "");
  }
  Span job(ClusterId cluster, ProcId proc = 0) {
    if (const auto queued = queue().jobs().find({cluster, proc})) return *queued;
    return ended().at({cluster, proc});
  }
  JobStatus status(ClusterId cluster, ProcId proc = 0) { return job(cluster, proc).state->status; }
  std::string text(ClusterId cluster, const char* attribute) {
    return job(cluster).ad().get(attribute).text();
  }
  bool unconfirmed(ClusterId cluster) { return queue().liveFacts(job(cluster), now()).unconfirmed; }

  simulation::SubmitHost& submitHost() { return pool_.submitHosts.front(); }

  // ---- The negotiator ----
  simulation::Negotiator& negotiator() { return pool_.negotiators.front(); }
  simulation::Storage& storage() { return pool_.storage; }
  Queue& queue() { return negotiator().change(); }
  Time now() { return negotiator().now(); }
  // Loses all that was not committed. The agents are back within half a second.
  void restart() {
    negotiator().crash(false);
    negotiator().start();
    settle();
  }

  // ---- Nodes ----
  simulation::Node& node(const std::string& name) { return pool_.nodes.at(std::stoul(name.substr(1)) - 1); }
  simulation::Node& lastNodeOf(ClusterId cluster) {
    return node(job(cluster).state->attempt->placement.back().node);
  }
  void exitAll(int code = 0, const Usage& usage = {}) {
    for (simulation::Node& each : pool_.nodes) each.keeper.exitAll(code, usage);
    settle();
  }

  // ---- Everything ----
  void settle() { pass(0s); }
  void pass(Duration time) { world_.schedule.runUntil(world_.now() + time); }
  std::set<AttemptId> running() const { return world_.witness.running(); }
  const std::map<JobId, Span>& ended() const { return world_.witness.history(); }
  // The types of the logged events.
  const std::vector<int>& events() const { return world_.witness.events(); }
  const std::vector<Transition>& transitions() const { return world_.witness.transitions(); }

 private:
  ClusterId enqueue(Cluster cluster, const std::string& token) {
    const Caller caller{"user", true, "host", pool_.submitHosts.front().name, true};
    return queue().submit(std::move(cluster), caller, token, now()).cluster;
  }

  simulation::World world_{0};
  simulation::SimulatedPool pool_;
};

}  // namespace gangway
