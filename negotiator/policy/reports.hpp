// What the policy tells about its state, and what admins tell it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/ids.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

// Keeps new jobs off a node. Running ones go on, unless it has a deadline.
struct Drain {
  std::string reason;
  // If this lies ahead, jobs that will have ended by then still start.
  Time from;
  // Unset: until the node is resumed.
  std::optional<Time> until;
  // When the queue evicts the jobs that are still there.
  std::optional<Time> deadline;

  auto operator<=>(const Drain&) const = default;
};

// What an estimate of a job's end, or of a start that waits for ends, rests on. The surest first.
enum class Basis : std::uint8_t { limit, history, none };

inline const char* nameOf(Basis basis) {
  return basis == Basis::limit ? "limit" : basis == Basis::history ? "history" : "none";
}

// Nodes that are being freed for a waiting job.
struct Reservation {
  JobId job;
  std::string user;
  std::vector<std::string> nodes;
  std::int64_t cpus = 0;
  Time since;
  Time start;
  Basis basis = Basis::none;
  // The expected run time of the job itself, once started.
  std::optional<Duration> length;
  bool evicting = false;
  // `start` is an estimate. This is a promise (guarantee.hpp).
  std::optional<Time> latest;
};

// What a node's reservations leave of its free room to a job of any user and any length.
struct UnreservedRoom {
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
  MiB memory;
};

struct ExpectedEnd {
  JobId job;
  Time started;
  Time end;
  Basis basis = Basis::none;
};

// One user's fair-share standing within one group.
struct Standing {
  std::string user;
  // Empty for jobs outside the configured groups.
  std::string group;
  // HTCondor's real priority and factor. A share is inversely proportional to their product.
  double realPriority = 0;
  double factor = 1;
  // The fraction of the pool that is due to it now; 0 without jobs.
  double share = 0;
  // In CPUs' worth of each job's dominant resource.
  double held = 0;
  double usedHours = 0;
  std::int64_t running = 0;
  std::int64_t waiting = 0;
};

// Why a job waits.
struct Explanation {
  enum class Cause : std::uint8_t {
    impossible,   // no node of this pool could ever run it
    unavailable,  // the nodes that could are absent, drained or due for maintenance
    limit,        // a concurrency limit or a cap
    reserved,     // nodes are being freed for it
    queued,       // others are ahead
  };

  // A clause or a resource, and how many nodes it rules out on its own.
  struct Obstacle {
    std::string what;
    std::int64_t nodes = 0;
  };

  struct Ahead {
    std::string user;
    std::int64_t jobs = 0;
    std::string reason;
  };

  Cause cause = Cause::queued;
  std::string summary;
  std::int64_t nodes = 0;
  // The nodes that could hold a slot of it if they were idle.
  std::int64_t suitableNodes = 0;
  std::vector<Obstacle> obstacles;
  std::vector<Ahead> ahead;
  std::optional<Reservation> reservation;
  // When it began to wait.
  Time since;
  // If it waits for maintenance: when enough nodes will be back.
  std::optional<Time> notBefore;
  // Further sentences: what keeps it from the suitable nodes, and what the user can do.
  std::vector<std::string> notes;
};

}  // namespace gangway
