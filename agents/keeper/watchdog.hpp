// The end of the jobs' lease, shared between a keeper and its sweeper. A keeper that is stopped, or stuck in
// the kernel, freezes nothing when the lease runs out; its sweeper then kills it, and the jobs with it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "core/text/quantities.hpp"

namespace gangway::keeper {

// How long a keeper has to act by itself. It is well within the negotiator's margin.
inline constexpr Duration leaseOverrun = std::chrono::milliseconds(700);

// Before the sweeper forks the keeper. Throws Error.
void shareLeaseEnd();

// In the keeper, on timeSinceBoot(): with each lease, and with none once it has frozen the jobs of the last.
void publishLeaseEnd(std::optional<Duration> until);

// In the sweeper. Returns once the keeper has ended, or has been sent SIGKILL for overrunning the lease.
void watchKeeper(pid_t keeper);

}  // namespace gangway::keeper
