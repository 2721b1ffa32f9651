// Takes an attempt's outputs from a node to the submit host. Blocks; throws Error and Cancelled. All of it
// may be repeated, by a restarted agent too.
#pragma once

#include "agents/transfer/caller.hpp"
#include "agents/transfer/plan.hpp"
#include "core/model/progress.hpp"

namespace gangway::transfer {

// While the job runs: passes on what it writes to the consoles that are streamed or watched, until cancelled.
// Returns at once if none is.
void streamConsoles(Caller& caller, const Plan& plan);

// Once no process is left. Standard output and error always go, and first, since they explain a failure.
void deliverOutputs(Caller& caller, const Plan& plan, Disposal disposal);

}  // namespace gangway::transfer
