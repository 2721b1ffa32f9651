// What job shells see of a running job, as they tell each other and `gangway inspect` (docs/inspecting.md).
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/watch.hpp"

namespace gangway::inspection {

// The step of the ranks that a script's own mpirun has started.
inline constexpr std::uint32_t launchedStep = UINT32_MAX;

enum class Activity : std::uint8_t {
  unknown,
  computing,
  waitingInMpi,  // in a call that returns only when other ranks have acted
  pollingMpi,    // in MPI_Test, MPI_Iprobe or their like
  inputOutput,   // in a read, a write or MPI-IO, or waiting for a disk
  blocked,       // on a lock, a child or a signal, with no time limit
  sleeping,      // until a time, or until a client or its standard input has something
  stopped,       // by a signal
};

// Samples of one rank, by what it did.
struct Shares {
  std::uint32_t computing = 0;
  std::uint32_t mpi = 0;
  std::uint32_t io = 0;
  std::uint32_t idle = 0;

  void count(Activity activity);
  std::uint32_t total() const { return computing + mpi + io + idle; }
  double of(std::uint32_t part) const { return total() > 0 ? static_cast<double>(part) / total() : 0; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & computing & mpi & io & idle;
  }
};

// Where a rank is in its program.
struct Place {
  Activity activity = Activity::unknown;
  // As in StackGroup. It ends in "…" if the outer frames could not be found.
  std::vector<std::string> frames;
  // Whether the first frame is a call into MPI or the system, and not the program's own.
  bool inCall = false;
  // "mesh.c:42" for the program's innermost frame, if it has debugging information.
  std::string source;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & activity & frames & inCall & source;
  }
};

// Figures are summed over the rank's processes.
struct RankView {
  std::uint32_t step = 0;
  std::uint32_t rank = 0;
  std::string node;
  // Of its MPI program, or else of its busiest process.
  std::int32_t pid = 0;
  std::string program;
  // The hardware threads that it may run on, folded, and how many.
  std::string cores;
  std::uint32_t coreCount = 0;

  // In cores: what it got, and what it would have used if none had been taken.
  double cpu = 0;
  double demand = 0;
  std::uint32_t busyThreads = 0;
  MiB memory;
  // Through read and write calls, to files, pipes and sockets alike: in all, and in a second.
  std::int64_t bytesRead = 0;
  std::int64_t bytesWritten = 0;
  double readRate = 0;
  double writeRate = 0;

  bool mpi = false;
  // Not 0 if its MPI program has started by itself, outside any gang. Equal for equal command lines.
  std::uint64_t loneCommand = 0;

  // These two only with stacks. `place` is where it was most often.
  Place place;
  Shares shares;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & step & rank & node & pid & program & cores & coreCount & cpu & demand & busyThreads & memory &
        bytesRead & bytesWritten & readRate & writeRate & mpi & loneCommand & place & shares;
  }
};

struct NodeView {
  std::string name;
  // For how long nothing of the job has moved here, and whether any rank waits in MPI.
  Duration still{};
  bool waits = false;

  // The rest is left out of a glance.
  std::vector<RankView> ranks;
  // Whether any rank has spoken to the job shell's PMIx or PMI server.
  bool connected = false;
  // Of all the job's processes, in hardware threads and cores, and since the job's start.
  std::uint32_t cores = 0;
  double demand = 0;
  std::uint32_t busyThreads = 0;
  Duration cpuTime{};
  // The GPUs that the job holds here, and those of them that no process is known to have opened.
  std::uint32_t gpus = 0;
  std::uint32_t unusedGpus = 0;
  bool hasFabric = false;
  bool usesFabric = false;
  // The addresses at this end of the MPI programs' TCP connections, and the bytes from each other address.
  std::vector<std::string> addresses;
  std::map<std::string, std::int64_t> tcpBytes;
  // Why stacks are missing, if any are.
  std::string problem;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & still & waits & ranks & connected & cores & demand & busyThreads & cpuTime & gpus &
        unusedGpus & hasFabric & usesFabric & addresses & tcpBytes & problem;
  }
};

// The body of a request to the job's first node.
struct InspectRequest {
  static constexpr const char* verb = "inspect";
  static constexpr Duration longestSpan = std::chrono::seconds(20);

  bool stacks = false;
  // For how long the ranks are looked at.
  Duration span{};
  // By default the earliest that runs an MPI program, or else the latest.
  std::optional<std::uint32_t> step;

  std::string encode() const;
  // Throws Error.
  static InspectRequest decode(std::string_view bytes);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & stacks & span & step;
  }
};

// The answer to it.
struct Inspection {
  // Those of one step, in order.
  std::vector<RankView> ranks;
  // All that run now.
  std::vector<std::uint32_t> steps;
  std::vector<GangFinding> findings;
  // What could not be seen, and why.
  std::vector<std::string> problems;

  std::string encode() const;
  // Throws Error.
  static Inspection decode(std::string_view bytes);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & ranks & steps & findings & problems;
  }
};

// The ranks of `step`, or of the step that InspectRequest describes, in order.
std::vector<RankView> ranksOfStep(const std::vector<NodeView>& nodes, std::optional<std::uint32_t> step = {});

}  // namespace gangway::inspection
