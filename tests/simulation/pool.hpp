// A whole pool in one thread: its store, negotiators, nodes and submit hosts.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "tests/simulation/node.hpp"
#include "tests/simulation/submit_host.hpp"

namespace gangway::simulation {

// Jobs of one CPU each, unless `attributes` say otherwise.
Cluster singleJobs(std::uint32_t rows, AdText attributes = {});
Cluster gangJob(std::size_t nodes, AdText attributes = {});

class SimulatedPool {
 public:
  struct Shape {
    std::size_t negotiators = 1;
    std::size_t nodes = 1;
    std::size_t submitHosts = 1;
    Duration lease{};
  };

  // Starts every daemon.
  SimulatedPool(World& world, const Shape& shape);

  // As a user's command would.
  void submit(SubmitHost& from, Cluster cluster);
  // Null while none leads, or that one is frozen.
  Negotiator* leader();
  // Throws Broken if the leader has long called a job running, without a doubt, of which no node has a trace.
  void checkRunning(const Negotiator& negotiator);
  // What is still to be done or cleared away; empty if nothing is.
  std::string unfinished();

  Storage storage;
  std::deque<Negotiator> negotiators;
  std::deque<Node> nodes;
  std::deque<SubmitHost> submitHosts;

 private:
  // An attempt that is called running, without a doubt, and of which no node has a trace.
  struct Phantom {
    std::set<std::string> nodes;
    // What its nodes send up to then may be silent about it for a good reason.
    Duration excusedUntil{};
    // When the last such message arrived; at first, when it became a phantom.
    Duration heard{};
  };

  World& world_;
  std::map<std::string, Cluster> submitted_;
  std::map<AttemptId, Phantom> phantoms_;
  Duration lastCheck_{};
};

}  // namespace gangway::simulation
