// What a node's agent offers to the pool.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/text/quantities.hpp"

namespace gangway {

// An ad on the wire: each attribute's expression text by name.
using AdText = std::map<std::string, std::string>;

struct NodeOffer {
  std::string name;
  // The real machine. Pretend nodes share one.
  std::string host;
  // Whether the hardware is made up, or shared with other agents.
  bool pretend = false;
  // hwloc XML.
  std::string topology;
  // Whether each hardware thread is a CPU, instead of each core.
  bool countThreads = false;
  MiB memory;
  MiB disk;
  // Named custom resources and how many of each.
  std::map<std::string, std::int64_t> resources;
  // Arch, OpSys, Start and the admin's own. The policy adds Machine and all that it counts.
  AdText attributes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & host & pretend & topology & countThreads & memory & disk & resources & attributes;
  }
};

}  // namespace gangway
