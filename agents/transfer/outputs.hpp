// Takes an attempt's outputs from a node to the submit host, once no process is left. Blocks; throws
// Cancelled. It may be repeated, by a restarted agent too.
#pragma once

#include "agents/transfer/transfer_client.hpp"
#include "agents/transfer/transfer_plan.hpp"

namespace gangway::transfer {

// Standard output and error go first, since they explain a failure. What fails keeps nothing else back, and a
// later call sends only that.
Delivery deliverOutputs(TransferClient& client, const TransferPlan& plan, Disposal disposal);

// How a job's hold tells of it. `code` is for input or for output.
Fault transferFault(HoldCode code, const std::exception& failure);

}  // namespace gangway::transfer
