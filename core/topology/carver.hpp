// Carves slots out of one kind of machine. A slot gets the smallest cache, NUMA node or package that holds
// it, and of those the fullest, so that whole domains stay free; its GPUs are near its cores where that can
// be.
#pragma once

#include <cstdint>
#include <vector>

#include "core/model/mapping.hpp"
#include "core/topology/topology.hpp"

namespace gangway {

// Bit i is Topology::gpus[i].
using GpuSet = std::uint64_t;
inline constexpr std::size_t maxGpusPerNode = 64;

// Which of a node's CPUs and GPUs no job holds.
struct FreeSet {
  std::vector<bool> cpus;
  GpuSet gpus = 0;
};

struct Binding {
  std::vector<std::uint32_t> cpus;
  std::vector<std::uint32_t> gpus;
};

class Carver {
 public:
  // Machines with the same `kind` count as like hardware.
  Carver(Topology topology, std::uint32_t kind);

  const Topology& topology() const { return topology_; }
  std::uint32_t kind() const { return kind_; }
  FreeSet idle() const;

  // Takes `slots` slots out of `freeSet`, which must hold them. They come in the machine's order, so that
  // neighbouring ranks are neighbours. Slots that are spread take the domains in turn instead, as far as
  // those have room; a slot with GPUs stays near them.
  std::vector<Binding> carve(FreeSet& freeSet, std::size_t slots, std::size_t cpus, std::size_t gpus,
                             GpuSet allowedGpus, Mapping::Spread spread = Mapping::Spread::packed) const;

 private:
  using Cpus = std::vector<std::uint32_t>;

  // One way of dividing the machine.
  struct Level {
    std::vector<std::uint32_t> domainOf;
    std::uint32_t domains = 0;
  };

  Cpus smallestDomain(const Cpus& free, std::size_t count) const;
  Cpus pickCpus(const Cpus& free, std::size_t count) const;
  Cpus pickSingles(Cpus free, std::size_t count) const;
  Cpus near(const Cpus& free, const Gpu& gpu) const;
  std::vector<std::uint32_t> pickGpus(GpuSet free, std::size_t count, const Cpus& freeCpus,
                                      std::size_t cpus) const;

  Topology topology_;
  std::uint32_t kind_;
  // The finest first. A level that divides nothing is left out.
  std::vector<Level> levels_;
};

}  // namespace gangway
