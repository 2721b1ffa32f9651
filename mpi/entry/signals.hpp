// Which of a job's processes on one node get a signal that a user sends.
#pragma once

#include <cstddef>
#include <vector>

#include "core/stream/request.hpp"
#include "mpi/entry/job_processes.hpp"

namespace gangway::mpi {

// Signals each process of the ranks that match once, although the ranks of a script's mpirun are also that
// script's descendants. Gives the number of those ranks. Throws Error.
std::size_t signalRanks(const std::vector<RankProcess>& running, const stream::SignalRequest& request);

}  // namespace gangway::mpi
