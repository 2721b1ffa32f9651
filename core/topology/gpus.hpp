// The GPUs of a topology, each counted once however many of hwloc's backends show it. Private to this folder.
#pragma once

#include <string>
#include <vector>

#include "core/topology/gpu_cards.hpp"
#include "core/topology/hwloc_tree.hpp"
#include "core/topology/topology.hpp"

namespace gangway {

// The GPUs that recordGpus() noted, or else those that hwloc's backends show, in the order of the bus.
std::vector<Gpu> findGpus(const HwlocTree& tree);

// Notes the offered cards in the topology, so that they travel with its XML. Notes nothing if there is no
// card.
void recordGpus(const HwlocTree& tree, const std::vector<GpuCard>& cards);

// Whether a NUMA node is a GPU's own memory, which the kernel shows where a GPU shares the processor's bus.
bool isGpuMemory(const hwloc_obj* numa);

// Marks as a GPU's memory the NUMA nodes that the kernel says belong to a device and have no processor. hwloc
// itself knows only one for each of NVIDIA's cards. /sys is read below `root`.
void markGpuMemory(const HwlocTree& tree, const std::string& root = "");

}  // namespace gangway
