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
  // On a hybrid processor, which kind of core this is, from 0 for the most frugal. Otherwise 0.
  std::uint32_t kind = 0;
};

// One that is the `numa` of no CPU is memory alone: high-bandwidth, persistent or a GPU's.
struct NumaNode {
  std::uint32_t osIndex = 0;
  MiB memory;
};

// All the caches of one level and size.
struct CacheSet {
  // "L1d", "L2", "L3", or "MemCache" for one in front of a NUMA node.
  std::string level;
  std::uint64_t bytes = 0;
  std::uint32_t count = 0;

  bool operator==(const CacheSet&) const = default;
};

// One PCI network function, whatever the number of its interfaces.
struct NetworkCard {
  // Such as "ib0" and "mlx4_0".
  std::vector<std::string> interfaces;
  // "Ethernet", "InfiniBand" or "Fabric".
  std::string kind;
  std::vector<std::uint32_t> nearNuma;
};

enum class GpuVendor { unknown, nvidia, amd, intel };

// "NVIDIA", "AMD", "Intel", or empty.
std::string vendorName(GpuVendor vendor);

struct Gpu {
  // The GPU's name on the node: NVIDIA's UUID, or else its index in Topology::gpus.
  std::string device;
  GpuVendor vendor = GpuVendor::unknown;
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
  // Each vendor's together, in the order in which its runtime numbers them for a job.
  std::vector<Gpu> gpus;
  // The outermost level first.
  std::vector<CacheSet> caches;
  std::vector<NetworkCard> networkCards;
  std::uint32_t packages = 0;
  std::uint32_t cores = 0;
  std::uint32_t threads = 0;
  // Hardware threads that exist but are offline, or fenced off by a cpuset.
  std::uint32_t offlineThreads = 0;
  std::uint32_t coreKinds = 1;
  std::string cpuModel;
  // Without the GPUs' own. 0 where the topology states none.
  MiB memory;
};

// The result has at least one CPU, package and NUMA node. A core without memory of its own counts under the
// nearest NUMA node. Takes milliseconds, so keep the result. Any thread may call it. Throws Error.
Topology readTopology(const std::string& xml, bool countThreads = false);

// The cores of this machine that this process may use, as XML with I/O devices kept.
std::string discoverTopology();

// XML for an hwloc XML file or a synthetic description such as "pack:2 core:8 pu:2". A description that names
// no memory gives a topology that states none. A file may have 32 MiB and a description 8,192 threads.
// Throws Error.
std::string pretendTopology(const std::string& fileOrDescription);

// Gives back the megabytes that hwloc's plugins take. Each later use of hwloc is slower for it.
void unloadTopologyPlugins();

}  // namespace gangway
