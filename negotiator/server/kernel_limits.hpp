// The kernel's limits that a pool can outgrow.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace gangway {

// For each that is too low for a negotiator with this many agents: its name, its value and the remedy.
// Blocks.
std::vector<std::string> kernelLimitsTooLow(std::size_t agents);

}  // namespace gangway
