// Follows the MPI programs that each rank on this node has running, to tell when one has started another. The
// second inherits the rank's identity, so its MPI_Init waits for other ranks, which never come.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "core/transport/loop.hpp"

namespace gangway::mpi {

class NestedPrograms {
 public:
  // `processOf` gives 0 for a rank that has exited.
  NestedPrograms(Loop& loop, std::function<pid_t(std::uint32_t rank)> processOf,
                 std::function<void(std::uint32_t rank)> onNested);

  void connected(std::uint32_t rank);
  void left(std::uint32_t rank);

 private:
  struct Rank {
    explicit Rank(Loop& loop) : timer(loop) {}
    int connections = 0;
    Timer timer;
  };

  void judge(std::uint32_t rank);

  Loop& loop_;
  std::function<pid_t(std::uint32_t)> processOf_;
  std::function<void(std::uint32_t)> onNested_;
  std::map<std::uint32_t, Rank> ranks_;
};

// The name of an MPI program that the script `root` has started. Empty if `root` is one itself.
std::string mpiProgramOfScript(pid_t root);

}  // namespace gangway::mpi
