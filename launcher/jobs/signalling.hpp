// Sends a signal to the processes of running jobs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/ids.hpp"
#include "core/stream/request.hpp"
#include "launcher/client/client.hpp"

namespace gangway {

// "USR1", "sigusr1" or "10". Throws UsageError.
int signalNamed(const std::string& name);

// The job itself, or the running jobs of a cluster. If none of those runs, its first job, so that what is
// asked of that gets the pool's own refusal.
std::vector<JobId> runningJobsOf(const Client& client, JobName name);

// Gives the number of ranks that got it, which is at least 1 unless `stepsOnly`. Throws Error, also if only
// some nodes were reached.
std::int64_t signalJob(const Client& client, JobId job, const stream::SignalRequest& request);

}  // namespace gangway
