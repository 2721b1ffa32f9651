// This machine's GPUs as their kernel drivers list them. That needs no vendor's library, and no backend in
// hwloc.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/topology/topology.hpp"

namespace gangway {

// One device of a vendor's runtime. That is a whole card, or a partition of one of AMD's.
struct GpuCard {
  GpuVendor vendor = GpuVendor::unknown;
  // On the PCI bus, as in "0000:3b:00.0".
  std::string address;
  // NVIDIA's. Empty unless the driver knows that of every card.
  std::string uuid;
  std::string model;
  MiB memory;
  // CUDA's compute capability; 0 if that is not known.
  double capability = 0;
  // Level Zero shows each tile of an Intel card as a device.
  std::uint32_t tiles = 1;
  // The number of the character device by which programs reach it; 0 if that is not known.
  dev_t device = 0;
  // A card that jobs do not get still takes its number in the runtime.
  bool offered = true;
  // Why no job can use it, and the remedy.
  std::string obstacle;
};

// Each vendor's cards are in the order in which its runtime numbers them. A processor's built-in graphics and
// cards with an obstacle are not offered. /proc, /sys and /dev are read below `root`.
std::vector<GpuCard> readGpuCards(const std::string& root = "");

// As discoverTopology(), with exactly the offered ones of `cards` as its GPUs, in their order. If there are
// no cards at all, the GPUs are those that hwloc's own backends find.
std::string discoverTopology(const std::vector<GpuCard>& cards);

}  // namespace gangway
