// The GPUs and network cards of a topology, each counted once however many drivers show it. Private to this
// folder.
#pragma once

#include <vector>

#include "core/topology/hwloc_tree.hpp"
#include "core/topology/topology.hpp"

namespace gangway {

std::vector<Gpu> findGpus(const HwlocTree& tree);
std::vector<NetworkCard> findNetworkCards(const HwlocTree& tree);

// Notes on this machine's PCI devices what NVIDIA's kernel driver says of them, so that findGpus sees them
// even where hwloc was built without CUDA and NVML, as Debian's is.
void annotateNvidiaDevices(const HwlocTree& tree);

}  // namespace gangway
