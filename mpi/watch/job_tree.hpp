// Sorts a job's processes on one node into ranks. A rank may be a script with the MPI program somewhere below
// it, and a script's mpirun starts ranks that the job shell has not.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "mpi/entry/job_processes.hpp"
#include "mpi/watch/unwinder.hpp"

namespace gangway::watch {

struct RankTree {
  std::uint32_t step = 0;
  // Absent for what belongs to no rank, such as a daemon that a script has left, or a `gangway exec`.
  std::optional<std::uint32_t> rank;
  // Parents first.
  std::vector<pid_t> processes;
  // The first that has an MPI library, or 0; and whether that is built into it.
  pid_t mpiProcess = 0;
  bool builtInMpi = false;
  // How many ranks its mpirun has started; 0 without one.
  std::int64_t launchedWith = 0;
};

// With `andChildren`, this process's other children are the job's too.
std::vector<RankTree> findRanks(const std::vector<mpi::RankProcess>& started, bool andChildren,
                                Unwinder& unwinder);

}  // namespace gangway::watch
