// Which GPUs a node offers, and the variables by which each vendor's runtime shows a job only its own.
#pragma once

#include <string>
#include <vector>

#include "agents/sandbox/site.hpp"
#include "core/config/care_config.hpp"
#include "core/model/slot.hpp"
#include "core/process/environment.hpp"
#include "core/topology/gpu_cards.hpp"

namespace gangway::agent {

// Applies `gpu_devices` to a real machine's cards: if it is set, exactly the cards that it names are offered.
// A file that no driver accounts for becomes a card of its own. Blocks, and throws Error if a file is wrong.
std::vector<GpuCard> chooseGpus(std::vector<GpuCard> cards, const IsolationConfig& config);

// For a topology whose GPUs no driver lists. `gpu_devices` gives their files, in order. Blocks, and throws
// Error.
std::vector<GpuCard> cardsOfTopology(const Topology& topology, const IsolationConfig& config);

// The device of each offered card, in the order of Topology::gpus. None unless all are known.
std::vector<isolation::Device> gpuDevicesOf(const std::vector<GpuCard>& cards);

// NAME=value entries, without spaces, for a process that is to use the GPUs of the slots `own`. `attempt` are
// all of its attempt's slots on this node, and `job` its environment so far.
std::vector<std::string> gpuVariables(const Site& site, const std::vector<Slot>& attempt,
                                      const std::vector<Slot>& own, const Environment& job);

}  // namespace gangway::agent
