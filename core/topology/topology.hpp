// A node's hardware as plain values, read from hwloc.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway {

// What a job's request_cpus counts: a core with its hardware threads, or one thread.
struct Cpu {
  // The operating system's numbers, for binding.
  std::vector<std::uint32_t> threads;
  // Dense indexes from 0. `cache` is the last-level cache group; every CPU has one of each.
  std::uint32_t core = 0;
  std::uint32_t cache = 0;
  std::uint32_t numa = 0;
  std::uint32_t package = 0;
};

struct NumaNode {
  std::uint32_t osIndex = 0;
  MiB memory;
};

struct Gpu {
  // Its entry in CUDA_VISIBLE_DEVICES.
  std::string device;
  // Empty or 0 where hwloc does not say.
  std::string model;
  MiB memory;
  double capability = 0;
  // Indexes into Topology::numaNodes of the domains that it is attached to.
  std::vector<std::uint32_t> nearNuma;
};

struct Topology {
  // In hwloc's logical order, so neighbours in the list are neighbours in the machine.
  std::vector<Cpu> cpus;
  std::vector<NumaNode> numaNodes;
  std::vector<Gpu> gpus;
  std::uint32_t packages = 0;
  std::uint32_t cores = 0;
  std::uint32_t threads = 0;
  std::string cpuModel;
  // 0 where the topology states none.
  MiB memory;
};

// Throws Error.
Topology readTopology(const std::string& xml, bool countThreads = false);

// The cores of this machine that this process may use, as XML with I/O devices kept.
std::string discoverTopology();

// XML for an hwloc XML file or a synthetic description such as "pack:2 core:8 pu:2". A description that names
// no memory gives a topology that states none. Throws Error.
std::string pretendTopology(const std::string& fileOrDescription);

}  // namespace gangway
