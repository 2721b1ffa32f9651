// A pool's settings (docs/configuration.md). Every one has a default.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/model/node_offer.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

// What the configuration says about one node. Its agent puts this into its offer.
struct NodeConfig {
  bool countThreads = false;
  std::map<std::string, std::int64_t> resources;
  // Start among them.
  AdText attributes;
};

struct PoolConfig {
  // How long jobs go on running on a node that cannot reach the negotiator.
  Duration jobLease = std::chrono::minutes(5);
  // From a job's soft signal to SIGKILL.
  Duration killGrace = std::chrono::seconds(10);
  // Whether ranks skip Open MPI's probing for PSM fabrics on nodes that have no such device.
  bool tuneMpi = true;

  NodeConfig node(const std::string& name) const;
};

// Throws Error with file, line, cause and remedy. An absent file gives the defaults.
PoolConfig loadPoolConfig(const std::string& path);

}  // namespace gangway
