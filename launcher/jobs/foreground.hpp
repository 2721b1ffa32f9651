// Runs one job as if it were a child process: it reads this process's input and writes to its output, and a
// signal that would end this process removes it.
#pragma once

#include "launcher/client/client.hpp"
#include "launcher/jobs/command_job.hpp"

namespace gangway {

// Returns the job's status as a shell would give it, after saying on standard error why it failed. With
// `label`, each line of a gang's output starts with its rank.
int runInForeground(const Client& client, const submit::JobSpec& job, bool label);

// The job that runInForeground() would queue, but for its streams, which do not bear on its start.
Cluster foregroundCluster(const Client& client, const submit::JobSpec& job);

}  // namespace gangway
