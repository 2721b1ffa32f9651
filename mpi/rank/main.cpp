// gangway-rank PROGRAM ARGUMENT...: an mpirun or mpiexec in a job's script starts each rank through this.
#include <fmt/core.h>

#include <exception>

#include "mpi/rank/rank_process.hpp"

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr,
               "gangway-rank is started by a job's mpirun; to start an MPI program, use: gangway run\n");
    return 2;
  }
  try {
    return gangway::mpi::runRank(argv + 1);
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway-rank: {}\n", failure.what());
    return 1;
  }
}
