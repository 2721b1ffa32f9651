// Brings an attempt's inputs to a node. Blocks; throws Error and Cancelled.
#pragma once

#include <string>
#include <vector>

#include "agents/transfer/transfer_client.hpp"
#include "agents/transfer/transfer_plan.hpp"

namespace gangway::transfer {

// A file that several slots want crosses once, and each gets a copy of its own.
void fetchInputs(TransferClient& client, const TransferPlan& plan);

}  // namespace gangway::transfer
