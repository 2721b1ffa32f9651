// The standard input of a "gangway run" on another host: the node draws it from the command's FIFO as fast as
// the job reads it from a FIFO of its own. Nothing is spooled, so the restart of either agent ends it early,
// which the job's standard error then says, and which fails the job. All of this blocks.
#pragma once

#include "agents/transfer/transfer_client.hpp"
#include "agents/transfer/transfer_plan.hpp"

namespace gangway::transfer {

// Before the job starts. The descriptor keeps it from seeing an early end. Throws FileError.
Descriptor makeFeed(const Feed& feed);

// While the job runs. `writer` is from makeFeed(), or empty if an earlier agent had it. Throws Error and
// Cancelled.
void drawFeed(TransferClient& client, const TransferPlan& plan, Descriptor writer);

// Once the job has exited: whether its input has ended early, and was not a terminal.
bool lostInput(const Feed& feed);

// The submit host's side, after the first Draw. Throws FileError and LinkLost.
void serveFeed(const Link& link, const TransferPlan& plan);

}  // namespace gangway::transfer
