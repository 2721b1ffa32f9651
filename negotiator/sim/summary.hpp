// The figures of a replay.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "negotiator/sim/replay.hpp"

namespace gangway::sim {

// Times are in seconds.
struct Figures {
  std::int64_t jobs = 0;
  double meanWait = 0;
  double maxWait = 0;
  // The mean of max(1, (wait + run) / max(run, 10 s)).
  double meanBoundedSlowdown = 0;
  // The part of the machine that these jobs used, from the replay's first submit to its last end.
  double utilization = 0;
};

Figures figuresOf(const Replay& replay);

// What `gangway simulate --json` prints: the same figures for all jobs, by width and by user; and
// the error of the predicted run times.
nlohmann::json summaryOf(const Replay& replay);

// Each job, in the order of submission.
nlohmann::json scheduleOf(const Replay& replay);

}  // namespace gangway::sim
