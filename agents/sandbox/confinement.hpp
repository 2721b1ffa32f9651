// What an attempt may use of its node (docs/nodes.md), and what the node says of its isolation.
#pragma once

#include <string>
#include <vector>

#include "agents/isolation/limits.hpp"
#include "agents/sandbox/sandbox.hpp"
#include "core/config/care_config.hpp"

namespace gangway::agent {

// Finds the device file of each of the site's GPUs. Blocks, and throws Error if a configured one is wrong.
std::vector<isolation::Device> findGpuDevices(const Site& site, const IsolationConfig& config);

// For all of the attempt's slots on this node together.
isolation::Limits limitsOf(const Site& site, const Sandbox& sandbox);

// The slot's CUDA_VISIBLE_DEVICES. CUDA numbers only the GPUs that a process can open.
std::string visibleGpus(const Site& site, const wire::Start& order, const Slot& slot);

// Sets Isolation, and IsolationNote if anything that should be enforced is not.
void describeIsolation(AdText& ad, const Site& site, const isolation::Ability& ability);

}  // namespace gangway::agent
