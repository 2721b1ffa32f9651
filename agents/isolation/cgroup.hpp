// The cgroup of one attempt: one directory under v2, and one for each controller under v1.
//
// The kernel reclaims page cache before it kills, so only what cannot be reclaimed counts against the limit.
// Swap is no way round it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/isolation/limits.hpp"
#include "agents/isolation/oom_counter.hpp"
#include "agents/isolation/place.hpp"
#include "core/process/starter.hpp"

namespace gangway::isolation {

// The kernel has killed a process of the attempt for lack of memory.
struct MemoryKill {
  MiB peak;
  // Otherwise it was the node that ran out.
  bool atOwnLimit = false;

  bool operator==(const MemoryKill&) const = default;
};

class Cgroup {
 public:
  // Makes nothing yet.
  Cgroup(const Place& parent, const std::string& name, Limits limits);

  // These throw Error.
  void create();
  void applyLimits() const;
  // Sets the way in for a new process. The result must live until that has started.
  std::vector<Descriptor> open(Handover& handover) const;

  const Limits& limits() const { return limits_; }
  std::vector<std::string> directories() const { return own_.directories(); }
  // The one to freeze it by; empty where v1 has no such controller.
  const std::string& freezer() const { return own_.freezer; }

  // The CPU time so far, and the memory that could not be reclaimed now.
  Usage measure() const;
  std::optional<MemoryKill> memoryKill();
  // Sets the oom_score_adj of the processes that are there now, and so of those that they start.
  void setKillPriority(int priority) const;
  // Once no process is left: corrects `usage`, which is what the processes' parents were told.
  void settle(Usage& usage);
  // Whether the attempt has left nothing that would be charged to the next.
  bool clean() const;

 private:
  bool unified() const { return own_.version == 2; }
  Usage cpuSinceCreation() const;
  Usage cpuOfAttempt(const Usage& sinceCreation) const;
  std::int64_t kills() const;

  Place own_;
  Limits limits_;
  // Under v1. The first counts all that the second does, and the attempt's own shortages besides.
  OomCounter ownOoms_;
  OomCounter parentsOoms_;
  // What earlier attempts used.
  Usage earlier_;
};

}  // namespace gangway::isolation
