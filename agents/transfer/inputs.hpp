// Brings an attempt's inputs to a node. Blocks; throws Error and Cancelled.
#pragma once

#include <string>
#include <vector>

#include "agents/transfer/caller.hpp"
#include "agents/transfer/plan.hpp"

namespace gangway::transfer {

// A file that several slots want crosses once, and each gets a copy of its own.
void fetchInputs(Caller& caller, const Plan& plan);

}  // namespace gangway::transfer
