// The share of a node that one process of a job runs in.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway {

struct Slot {
  std::string node;
  // The slot's number in its gang, and the gang's row that it runs. Both 0 for a single job.
  std::uint32_t rank = 0;
  std::uint32_t part = 0;
  // Indexes into the node's Topology::cpus and Topology::gpus.
  std::vector<std::uint32_t> cpus;
  std::vector<std::uint32_t> gpus;
  MiB memory;
  MiB disk;
  std::map<std::string, std::int64_t> resources;

  bool operator==(const Slot&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & node & rank & part & cpus & gpus & memory & disk & resources;
  }
};

// All slots of one attempt, in rank order.
using Placement = std::vector<Slot>;

}  // namespace gangway
