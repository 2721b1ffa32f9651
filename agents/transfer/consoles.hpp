// Takes an attempt's standard output and error from a node to the submit host. Blocks; throws Error and
// Cancelled. All of it may be repeated, by a restarted agent too.
//
// Jobs that run in place also send the lines of a file that they share through the submit host, since
// appends from several NFS clients overwrite each other.
#pragma once

#include <sys/types.h>

#include "agents/transfer/transfer_client.hpp"
#include "agents/transfer/transfer_plan.hpp"

namespace gangway::transfer {

// How often a console is passed on that is only watched. Nobody may be looking at it.
inline constexpr Duration watchPeriod = std::chrono::seconds(2);

// Before the job starts: makes the files that collect them.
void makeConsoles(const TransferPlan& plan);

// While the job runs: passes on what it writes to the consoles that are streamed or watched, until cancelled.
// Returns at once if none is. `age` is for how long the job has run.
void streamConsoles(TransferClient& client, const TransferPlan& plan, Duration age);

// Once no process is left: passes on the rest of one that grows. False if it has to be sent whole after all.
bool finishConsole(TransferClient& client, const TransferPlan& plan, const Console& console);

// -1 if it is not a file: the job may have deleted or replaced it.
off_t sizeOf(const Console& console);

}  // namespace gangway::transfer
