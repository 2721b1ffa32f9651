// What a program inside a job asks its job shell to run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/mapping.hpp"
#include "core/process/resource_limits.hpp"
#include "core/stream/request.hpp"
#include "core/text/quantities.hpp"

namespace gangway::steps {

// Every process of a gang finds its node's job shell at this socket.
inline constexpr const char* socketVariable = "GANGWAY_GANG_SOCKET";
// Set where "gangway run" starts a step instead of queuing a job: under a batch script. It holds "1", and
// then a comma and the job's Mapping, if that is not the default.
inline constexpr const char* batchVariable = "GANGWAY_GANG_BATCH";
// In a step: its number, from 1.
inline constexpr const char* numberVariable = "GANGWAY_STEP";

// Under an mpirun that is a step: that step's number.
inline constexpr const char* launcherVariable = "GANGWAY_GANG_LAUNCHER_STEP";

enum class Kind : std::uint8_t {
  ranks,        // `command` as the ranks of one parallel program
  launcher,     // only cores, on which the caller's own mpirun starts the ranks
  remoteShell,  // `command` is a host and a line for sh, as ssh takes them
};

// One program of several that run as one step.
struct Program {
  std::vector<std::string> command;
  std::uint32_t ranks = 1;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & command & ranks;
  }
};

// Which GPUs a rank sees, by its place among the step's ranks on its node (mpi/steps/gpu_binding.hpp).
struct GpuBinding {
  enum class Kind : std::uint8_t {
    none,
    masks,    // those whose bits are set in its mask; the ranks take the masks in turn
    closest,  // those that are near its cores
    perRank,  // the next `count`
    single,   // one that is near its cores, which `count` ranks share
  };
  Kind kind = Kind::none;
  std::vector<std::uint64_t> masks;
  std::uint32_t count = 1;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & kind & masks & count;
  }
};

// Of a step that MPI_Comm_spawn asks for.
struct Parent {
  // Its PMIx namespace, and the rank that made the call.
  std::string name;
  std::uint32_t rank = 0;
  // Keys and values in turn, which the children find in their PMI store.
  std::vector<std::string> keys;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & rank & keys;
  }
};

struct StepRequest {
  Kind kind = Kind::ranks;
  // The program's path, and its arguments.
  std::vector<std::string> command;
  // Other programs, which the last ranks run in this order.
  std::vector<Program> others;
  std::string directory;
  // NAME=value. The job shell replaces what Gangway provided to the caller with what is right for each rank.
  std::vector<std::string> environment;
  std::optional<std::uint32_t> umask;
  std::vector<ResourceLimit> limits;
  // For the history; the program's name by default.
  std::string name;

  // With none of the three, as many ranks as the job's CPUs hold. With `nodes` alone, one on each.
  std::optional<std::int64_t> ranks;
  std::optional<std::int64_t> nodes;
  std::optional<std::int64_t> ranksPerNode;
  // For each rank. CPUs and GPUs default to those of one of the job's slots.
  std::optional<std::int64_t> cpus;
  std::optional<std::int64_t> gpus;
  std::optional<MiB> memory;
  // The names of the nodes to use, and of those not to.
  std::vector<std::string> nodeList;
  std::vector<std::string> excludedNodes;
  Mapping mapping;
  // It may share cores with other steps, so it never waits, and none waits for it.
  bool overlap = false;
  // Each rank sees all of the job's GPUs on its node, and the step keeps none from others.
  bool shareGpus = false;
  GpuBinding gpuBinding;
  // Without MPI, the status is the highest of the ranks', and not that of the first to fail.
  bool highestStatus = false;
  // Without MPI too, the first rank that fails ends the others.
  bool stopOnFailure = false;
  // The others are stopped so long after the first rank has exited, however it did.
  std::optional<Duration> waitAfterFirstExit;
  std::optional<Duration> timeLimit;

  // Whether rank 0 reads what the caller sends, and whether it has a terminal for all three streams.
  bool input = false;
  std::optional<stream::WindowSize> terminal;
  // Each line of output starts with its rank.
  bool label = false;
  std::optional<Parent> parent;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & kind & command & others & directory & environment & umask & limits & name & ranks & nodes &
        ranksPerNode & cpus & gpus & memory & nodeList & excludedNodes & mapping & overlap & shareGpus &
        gpuBinding & highestStatus & stopOnFailure & waitAfterFirstExit & timeLimit & input & terminal &
        label & parent;
  }
};

}  // namespace gangway::steps
