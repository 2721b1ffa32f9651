// Tells for how long a job has stood still on one node.
//
// CPU use says nothing, since a rank that waits in MPI spins. Nor does the stack alone: a rank in a loop of
// MPI_Allreduce is seen in that call every time. So a rank has moved if any of these has changed:
//
//   its counts of bytes read and written, and its size      looked at first, since they need no stop
//   the program's own frames, registers and local variables  a loop's counter is usually there
//   the bytes on its TCP connections                         messages to other nodes
//   its shared memory                                        messages within the node
//   the packets of the node's fabric                         also those of other jobs, to be safe
//
// One rank that moves shows that the gang has not hung. A look begins with the one that moved last time, and
// ends at the first that has, so a working gang pays for one sample on each node.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "mpi/watch/job_tree.hpp"
#include "mpi/watch/places.hpp"

namespace gangway::watch {

// Nothing if the thread has gone. Throws Error if it may not be traced.
std::optional<Position> locate(Unwinder& unwinder, pid_t process, pid_t thread, bool withNames = true);
std::optional<Position> locate(Unwinder& unwinder, const Snapshot& snapshot, bool withNames = true);

class Stillness {
 public:
  explicit Stillness(Unwinder& unwinder) : unwinder_(unwinder) {}

  // True if the rank that moved last has moved again. It needs no list of the job's processes.
  bool stillMoves();
  // Otherwise this follows. At most `longestStep` is added, so that time in a freezer counts for little.
  void look(const std::vector<RankTree>& trees, Duration longestStep);

  Duration still() const { return still_; }
  // Whether any rank was in MPI at the last look.
  bool waits() const { return waits_; }

 private:
  struct Trace {
    Duration at{};
    std::uint64_t counters = 0;
    Duration cpuTime{};
    std::map<pid_t, std::chrono::nanoseconds> ran;
    std::optional<std::uint64_t> state;
  };
  enum class Change : std::uint8_t { none, unknown, moved };

  Change compare(const RankTree& tree);
  // Nothing if a thread is at work, or sleeps until a time.
  std::optional<std::uint64_t> stateOfRank(const RankTree& tree, const std::vector<ThreadTimes>& busy);
  void reset();

  Unwinder& unwinder_;
  // By each tree's first process.
  std::map<pid_t, Trace> traces_;
  std::optional<RankTree> witness_;
  std::int64_t fabricPackets_ = 0;
  Duration lookedAt_{};
  Duration still_{};
  bool waits_ = false;
};

}  // namespace gangway::watch
