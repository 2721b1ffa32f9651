// Runs one job as if it were a child process: it reads this process's input and writes to its output, and a
// signal that would end this process removes it. If this process is killed, the pool removes the job
// after stream::clientTimeout.
#pragma once

#include <functional>

#include "launcher/client/submission.hpp"
#include "launcher/jobs/command_job.hpp"

namespace gangway {

struct ForegroundOptions {
  // Each line of output starts with its rank.
  bool label = false;
  // Rank 0 has a terminal, which gets every key, Ctrl-C too.
  bool terminal = false;
};

// Returns the job's status as a shell would give it, after saying on standard error why it failed.
int runInForeground(const Client& client, const submit::JobSpec& job, const ForegroundOptions& options = {});
// The same for a gang that is queued in another way. `submit` must give it the attributes. `single` says that
// the gang stands for a single job.
using SubmitWith = std::function<Submitted(const classad::Ad& attributes)>;
int runInForeground(const Client& client, const SubmitWith& submit, bool single,
                    const ForegroundOptions& options);

// $SHELL, or else /bin/sh.
std::string callersShell();
// An allocation whose first slot runs the job's command, or else that shell. It has a terminal if standard
// input is one.
int runShell(const Client& client, submit::JobSpec job);

// The job that runInForeground() would queue, but for its streams, which do not bear on its start.
Cluster foregroundCluster(const Client& client, const submit::JobSpec& job);

}  // namespace gangway
