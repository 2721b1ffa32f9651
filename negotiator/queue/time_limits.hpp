// A running job's time limits: when the next one passes, and what its nodes need to enforce them.
//
// A job that saves checkpoints runs as several attempts in the same slots, which together are one *stay*. Its
// max_runtime and allowed_job_duration are for the whole stay. As in HTCondor, its allowed_execute_duration
// begins anew at each checkpoint.
#pragma once

#include <optional>

#include "core/model/countdown.hpp"
#include "negotiator/queue/transitions.hpp"

namespace gangway {

// The earliest limit of a job whose attempt counts as placed from `given`, and as running from
// `runningSince`. One that is too costly to evaluate has passed.
struct TimeLimit {
  Time deadline{};
  Hold hold;
};
std::optional<TimeLimit> timeLimit(const Span& job, Time given, Time runningSince);

// Both are for the job's present attempt. The second has only the limits that outlast a checkpoint, and how
// long before them the job is warned.
Countdown countdownOf(const Span& job, Duration poolGrace);
Countdown countdownOfStay(const Span& job);

// Whether any of these attributes goes into a Countdown.
bool affectsCountdown(const classad::Ad& attributes);

}  // namespace gangway
