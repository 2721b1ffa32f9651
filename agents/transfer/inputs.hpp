// Brings an attempt's inputs to a node. Blocks; throws Error and Cancelled.
#pragma once

#include "agents/transfer/input_fetch.hpp"

namespace gangway::transfer {

// A file that several slots want crosses once, and each gets a copy of its own.
void fetchInputs(TransferClient& client, const TransferPlan& plan, const Sharing& sharing);

}  // namespace gangway::transfer
