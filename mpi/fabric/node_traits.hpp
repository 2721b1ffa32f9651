// What a gang's nodes tell each other before any rank starts. Each derives the same settings from the whole,
// since ranks that choose different transports hang.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/fabric/devices.hpp"
#include "mpi/fabric/interfaces.hpp"
#include "mpi/fabric/open_mpi_files.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::mpi {

struct NodeTraits {
  FabricDevices devices;
  // None unless the gang spans hosts.
  Interfaces interfaces;
  // The node's mpi_interface.
  std::string namedInterfaces;
  // For each part of the job that has ranks here. Of the values, only those that matter to the settings.
  std::vector<OpenMpiFiles> openMpi;
  // The part of each rank here, in order.
  std::vector<std::uint32_t> parts;

  // Blocks. Throws Error.
  static NodeTraits probe(const GangPlan& plan, Starter& starter);
  // An entry of `openMpi`. Blocks.
  static OpenMpiFiles filesOf(const ProcessPlan& process, Starter& starter);
  std::string encode(NodeIndex node) const;
  // From what all `count` nodes have encoded, in any order. Throws Error.
  static std::vector<NodeTraits> decode(std::string_view bytes, std::size_t count);
};

// The path of this node's libpmix of the job, if all programs on all nodes bring the same release; else
// empty.
std::string commonPmixLibrary(const std::vector<NodeTraits>& nodes, NodeIndex self);

// Which part of the job each of the gang's ranks runs. Throws Error.
std::vector<std::uint32_t> partsOfRanks(const GangPlan& plan, const std::vector<NodeTraits>& nodes);

}  // namespace gangway::mpi
