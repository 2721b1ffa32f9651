// What NVIDIA's driver says only to its own tool: each card's memory, compute capability and MIG mode, and
// the newest CUDA that it runs. The tool is a process of its own, so a driver that hangs cannot take the
// agent along.
#pragma once

#include <vector>

#include "core/model/node_offer.hpp"
#include "core/topology/gpu_cards.hpp"

namespace gangway::agent {

// Completes NVIDIA's among `cards`, and gives the node's attributes. What cannot be learnt is logged, and is
// then guessed from a card's model. Blocks.
AdText askNvidiaSmi(std::vector<GpuCard>& cards);

}  // namespace gangway::agent
