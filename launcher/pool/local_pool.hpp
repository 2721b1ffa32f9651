// A whole pool on this machine: a negotiator, an agent for each node, and the agent that commands talk to.
// Starts and stops of one home take turns, so they may be run at the same time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/home.hpp"
#include "launcher/pool/daemon.hpp"

namespace gangway {

// What is not given stays as the home remembers it.
struct PoolOptions {
  std::optional<std::int64_t> nodes;
  std::optional<std::int64_t> cpus;
  std::optional<MiB> memory;
  // An hwloc XML file, or a synthetic description.
  std::optional<std::string> topology;
  std::optional<std::string> configFile;
  // Once a home has failover, it keeps it.
  bool failover = false;
};

struct StartedPool {
  std::int64_t nodes = 0;
  // The names of the daemons that had to be started, and how many were running already.
  std::vector<std::string> started;
  std::size_t running = 0;
};

// Held while a home's daemons are started or stopped.
Descriptor takeTurn(const Home& home);
Daemon agentOf(const Home& home, const std::string& name, const std::vector<std::string>& options = {});

// Starts whichever daemons are missing, and returns once every node has registered. A running pool may gain
// nodes; any other change is refused. If a stopped pool fails to start, nothing is left running.
StartedPool startPool(const Home& home, const PoolOptions& options, Lifetime lifetime);

// Running jobs are interrupted and stay queued. False if nothing was running.
bool stopPool(const Home& home);

// The negotiators, the nodes' agents in order, the submit agent, and etcd. Throws Error if no pool was ever
// there.
std::vector<Daemon> poolDaemons(const Home& home);

}  // namespace gangway
