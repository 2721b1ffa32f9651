// What one attempt may use of its node, and what a node is able to enforce.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::isolation {

// A character device.
struct Device {
  std::uint32_t majorNumber = 0;
  std::uint32_t minorNumber = 0;

  bool operator==(const Device&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & majorNumber & minorNumber;
  }
};

struct Limits {
  // Hardware threads; none for all that the keeper has.
  std::vector<std::uint32_t> threads;
  MiB memory;
  // The GPUs that are not the attempt's.
  std::vector<Device> denied;
  // The part of `memory` that the scheduler has set aside. It is less only for a job that states none.
  MiB requested;
  // What all of the node's attempts may use together.
  MiB nodeMemory;
  // Whether the kernel kills only the largest process at the limit, as it always does under v1. A gang's job
  // shell then lives to say which rank that was.
  bool killLargestOnly = false;

  bool operator==(const Limits&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & threads & memory & denied & requested & nodeMemory & killLargestOnly;
  }
};

struct Ability {
  // The version of cgroups in use, 1 or 2; 0 without any. Both enforce at least memory.
  std::uint32_t version = 0;
  bool cores = false;
  bool devices = false;
  // Why there are none, although they were wanted, and the remedy.
  std::string obstacle;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & version & cores & devices & obstacle;
  }
};

}  // namespace gangway::isolation
