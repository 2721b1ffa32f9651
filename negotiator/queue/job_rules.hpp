// What a job's own policy asks for (docs/job-policy.md): on_exit_*, periodic_*, retries and time limits.
#pragma once

#include <optional>
#include <string>

#include "negotiator/policy/allowances.hpp"
#include "negotiator/queue/transitions.hpp"

namespace gangway {

struct Ruling {
  enum class Action : std::uint8_t { none, hold, release, remove, requeue };

  Action action = Action::none;
  // For every action, the reason; for a hold also the codes.
  Hold why;

  bool operator==(const Ruling&) const = default;
};

// For jobs whose expressions cost too much. No periodic expression is evaluated while they are held so.
Hold costlyHold(const TooCostly& cost);

// `ad` tells of the exit. No action means that the job is complete. If the thread's Budget is exceeded, the
// job is held for that.
Ruling ruleOnExit(const classad::Ad& ad, Time now);

Ruling rulePeriodically(const classad::Ad& ad, JobStatus status, Time now);

// Which of a span's jobs the periodic expressions must be evaluated for, and how often.
struct PeriodicNeed {
  bool any = false;
  bool byRow = false;
  bool repeatedly = false;
};
PeriodicNeed periodicNeed(const Span& jobs, Time now);
// False if the need is surely none. It evaluates nothing.
bool hasPeriodicRule(const Span& jobs);

// Whether the job is running, and the edit could let it go on for longer. Other jobs' starts rest on its
// limit.
bool lengthensRun(const Span& job, const classad::Ad& edit);

// Whether the last exit was with the job's success_exit_code.
bool exitedWell(const classad::Ad& ad);
// For jobs that have ended.
bool hasSucceeded(const Span& jobs);
// Whether held jobs stay so until someone mends a failure.
bool heldForGood(const Span& jobs);

}  // namespace gangway
