// The standard input of a "gangway run" on another host: the node draws it from the command's FIFO as fast as
// the job reads it from a FIFO of its own. Nothing is spooled, so the restart of either agent ends it early,
// which the job's standard error then says, and which fails the job. All of this blocks.
#pragma once

#include "agents/transfer/caller.hpp"
#include "agents/transfer/plan.hpp"

namespace gangway::transfer {

// Before the job starts. The descriptor keeps it from seeing an early end. Throws FileError.
Descriptor makeFeed(const Feed& feed);

// While the job runs. `writer` is from makeFeed(), or empty if an earlier agent had it. Throws Error and
// Cancelled.
void drawFeed(Caller& caller, const Plan& plan, Descriptor writer);

// Once the job has exited: whether its input has ended early, and was not a terminal.
bool lostInput(const Feed& feed);

// The submit host's side, after the first Draw. Throws FileError and LinkLost.
void serveFeed(const Link& link, const Plan& plan);

}  // namespace gangway::transfer
