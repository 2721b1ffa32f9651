#include "core/topology/topology.hpp"

#include <algorithm>
#include <map>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/topology/devices.hpp"
#include "core/topology/gpus.hpp"
#include "core/topology/hwloc_tree.hpp"

namespace gangway {
namespace {

MiB toMiB(std::uint64_t bytes) {
  return {static_cast<std::int64_t>(bytes >> 20)};
}

// Numbers objects from 0 in the order in which they are first seen.
class DenseIndex {
 public:
  std::uint32_t of(hwloc_obj_t object) { return indexes_.try_emplace(object, size()).first->second; }
  std::uint32_t size() const { return static_cast<std::uint32_t>(indexes_.size()); }

 private:
  std::map<hwloc_obj_t, std::uint32_t> indexes_;
};

// The outermost data cache above `thread`, if it has any.
hwloc_obj_t lastLevelCache(hwloc_obj_t thread) {
  hwloc_obj_t cache = nullptr;
  for (hwloc_obj_t above = thread; above != nullptr; above = above->parent) {
    if (hwloc_obj_type_is_dcache(above->type) != 0) cache = above;
  }
  return cache;
}

// Among the NUMA nodes that cover `thread`, the most local; among equals hwloc lists ordinary memory first. A
// thread that none covers takes the first one below its nearest ancestor that has any.
std::uint32_t nearestNuma(const std::vector<hwloc_obj_t>& numaNodes, hwloc_obj_t thread) {
  const hwloc_obj* best = nullptr;
  for (const hwloc_obj* numa : numaNodes) {
    if (hwloc_bitmap_isset(numa->cpuset, thread->os_index) == 0) continue;
    if (best == nullptr || hwloc_bitmap_weight(numa->cpuset) < hwloc_bitmap_weight(best->cpuset)) best = numa;
  }
  if (best != nullptr) return best->logical_index;
  for (const hwloc_obj* above = thread; above != nullptr; above = above->parent) {
    for (const hwloc_obj* numa : numaNodes) {
      if (hwloc_bitmap_isset(above->nodeset, numa->os_index) != 0) return numa->logical_index;
    }
  }
  return 0;
}

void readCpus(const HwlocTree& tree, bool countThreads, Topology& topology) {
  auto numaNodes = tree.objects(HWLOC_OBJ_NUMANODE);
  std::erase_if(numaNodes, isGpuMemory);
  DenseIndex cores;
  DenseIndex caches;
  DenseIndex packages;
  for (hwloc_obj_t thread : tree.objects(HWLOC_OBJ_PU)) {
    ++topology.threads;
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(tree.get(), HWLOC_OBJ_CORE, thread);
    const auto coreIndex = cores.of(core != nullptr ? core : thread);
    if (!countThreads && !topology.cpus.empty() && topology.cpus.back().core == coreIndex) {
      topology.cpus.back().threads.push_back(thread->os_index);
      continue;
    }
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(tree.get(), HWLOC_OBJ_PACKAGE, thread);
    hwloc_obj_t cache = lastLevelCache(thread);
    const int kind = hwloc_cpukinds_get_by_cpuset(tree.get(), thread->cpuset, 0);
    topology.cpus.push_back({.threads = {thread->os_index},
                             .core = coreIndex,
                             .cache = caches.of(cache != nullptr ? cache : package),
                             .numa = nearestNuma(numaNodes, thread),
                             .package = packages.of(package),
                             .kind = static_cast<std::uint32_t>(std::max(kind, 0))});
    topology.coreKinds = std::max(topology.coreKinds, topology.cpus.back().kind + 1);
  }
  topology.cores = cores.size();
  topology.packages = packages.size();
  const int existing = hwloc_bitmap_weight(hwloc_topology_get_complete_cpuset(tree.get()));
  topology.offlineThreads =
      static_cast<std::uint32_t>(std::max(existing - static_cast<int>(topology.threads), 0));
}

std::vector<CacheSet> readCaches(const HwlocTree& tree) {
  static const std::vector<std::pair<hwloc_obj_type_t, std::string>> levels{
      {HWLOC_OBJ_MEMCACHE, "MemCache"}, {HWLOC_OBJ_L5CACHE, "L5"}, {HWLOC_OBJ_L4CACHE, "L4"},
      {HWLOC_OBJ_L3CACHE, "L3"},        {HWLOC_OBJ_L2CACHE, "L2"}, {HWLOC_OBJ_L1CACHE, "L1d"}};
  std::vector<CacheSet> sets;
  for (const auto& [type, level] : levels) {
    std::map<std::uint64_t, std::uint32_t> countBySize;
    for (const hwloc_obj* cache : tree.objects(type)) ++countBySize[cache->attr->cache.size];
    for (const auto& [bytes, count] : countBySize) sets.push_back({level, bytes, count});
  }
  return sets;
}

std::string readCpuModel(const HwlocTree& tree) {
  auto holders = tree.objects(HWLOC_OBJ_PACKAGE);
  holders.push_back(hwloc_get_root_obj(tree.get()));
  for (hwloc_obj_t holder : holders) {
    // Some models pad their name with runs of spaces.
    if (auto model = join(split(infoOf(holder, "CPUModel"), " \t"), " "); !model.empty()) return model;
  }
  return "";
}

}  // namespace

Topology readTopology(const std::string& xml, bool countThreads) {
  const auto tree = HwlocTree::fromXml(xml);
  Topology topology{.gpus = findGpus(tree),
                    .caches = readCaches(tree),
                    .networkCards = findNetworkCards(tree),
                    .cpuModel = readCpuModel(tree)};
  std::uint64_t bytes = 0;
  for (const hwloc_obj* numa : tree.objects(HWLOC_OBJ_NUMANODE)) {
    topology.numaNodes.push_back({numa->os_index, toMiB(numa->attr->numanode.local_memory)});
    if (!isGpuMemory(numa)) bytes += numa->attr->numanode.local_memory;
  }
  topology.memory = toMiB(bytes);
  readCpus(tree, countThreads, topology);
  if (topology.cpus.empty() || topology.numaNodes.empty()) {
    throw Error("the topology has no usable core or no NUMA node; write one with `lstopo FILE.xml`");
  }
  return topology;
}

}  // namespace gangway
