// The fabrics that a node has, as its kernel shows them.
#pragma once

#include <string>

namespace gangway::mpi {

struct FabricDevices {
  // InfiniBand, RoCE, iWARP, Omni-Path, EFA, Slingshot or BXI, unless all of its ports are down.
  bool any = false;
  // One that Open MPI's psm or psm2 component would open.
  bool psm = false;

  // `root` goes before /sys and /dev.
  static FabricDevices read(const std::string& root = "");
};

}  // namespace gangway::mpi
