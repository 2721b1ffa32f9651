// What a rank is bound to, and how that is shown. CPUs and GPUs are indexes into the node's share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpi/link/orders.hpp"

namespace gangway::mpi {

using Indexes = std::vector<std::uint32_t>;

// `own` are the rank's CPUs, and `all` those of all its fellows on the node.
Indexes boundThreads(const NodeShare& share, const Indexes& own, const Indexes& all, Mapping::Bind bind);

// NAME=value entries that show a process these GPUs.
std::vector<std::string> variablesOfGpus(const NodeShare& share, const Indexes& gpus);

// "rank 3: node n2, cores 4-5, socket 1, numa 1, threads 4-5,12-13, gpus 0", with its newline.
std::string mapLine(std::uint32_t rank, const std::string& node, const NodeShare& share, const Indexes& cpus,
                    const Indexes& gpus, const Indexes& threads);

}  // namespace gangway::mpi
