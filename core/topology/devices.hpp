// Where a topology's devices are attached, and its network cards. Private to this folder.
#pragma once

#include <cstdint>
#include <vector>

#include "core/topology/hwloc_tree.hpp"
#include "core/topology/topology.hpp"

namespace gangway {

// Indexes into Topology::numaNodes.
std::vector<std::uint32_t> nearNuma(const HwlocTree& tree, hwloc_obj_t device);

// Each is counted once, however many interfaces it has.
std::vector<NetworkCard> findNetworkCards(const HwlocTree& tree);

}  // namespace gangway
