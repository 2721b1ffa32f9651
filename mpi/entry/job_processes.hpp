// What those who enter a job may learn of it on one node.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/process/starter.hpp"

namespace gangway::mpi {

// In a gang's session directory.
inline constexpr const char* entranceSocketName = "shell.sock";

// A rank's first process. Step 0 is the job's own ranks, or its script.
struct RankProcess {
  std::uint32_t step = 0;
  std::uint32_t rank = 0;
  pid_t pid = 0;
};

struct JobProcesses {
  // False while a gang is being prepared.
  std::function<bool()> started;
  // How a process in the slot of `rank` is started; nothing if that slot is on another node.
  std::function<std::optional<ProcessPlan>(std::uint32_t rank)> planOf;
  std::function<std::vector<RankProcess>()> running;
};

// What gangway-enter reads from its standard input.
struct SingleJob {
  ProcessPlan process;
  pid_t pid = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & process & pid;
  }
};

}  // namespace gangway::mpi
