// The commands that "gangway exec" runs beside a job's ranks. Each has its rank's user, cgroup, cores,
// directory, limits and environment, and its status is no part of the job's.
#pragma once

#include <map>
#include <memory>

#include "mpi/entry/job_processes.hpp"
#include "mpi/entry/standard_streams.hpp"

namespace gangway::mpi {

class Commands {
 public:
  Commands(Loop& loop, Starter& starter) : loop_(loop), starter_(starter) {}

  // Throws Error.
  std::shared_ptr<StandardStreams> start(const stream::ExecRequest& request, ProcessPlan rank);
  // Whether `child` was a command.
  bool reaped(pid_t child, const Exit& exit);
  // Kills them all, with what they have started.
  void killAll();

 private:
  Loop& loop_;
  Starter& starter_;
  std::map<pid_t, std::shared_ptr<StandardStreams>> running_;
};

}  // namespace gangway::mpi
