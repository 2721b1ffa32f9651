// How checkpoints, warnings and time limits change the verdict on an attempt (docs/job-policy.md). Like
// judge(), it is a pure function of the nodes' reports.
#pragma once

#include <optional>

#include "core/model/countdown.hpp"
#include "core/model/long_run_terms.hpp"
#include "negotiator/queue/job_state.hpp"
#include "negotiator/queue/verdict.hpp"

namespace gangway {

struct LongRunRule {
  std::optional<CheckpointExit> checkpoint;
  AtTimeLimit atTimeLimit = AtTimeLimit::hold;
  int warningSignal = 0;
  // The job has no checkpoint exit, and its files would be lost with its scratch directory. So they are
  // stored as a checkpoint when it is cut short after a warning, or is requeued at its limit.
  bool savesWhenCut = false;
  // See countdownOfStay().
  Countdown stay;

  static LongRunRule of(const Span& job);
};

// `judged` is what judge() has made of the same reports.
std::optional<Verdict> judgeLongRun(std::optional<Verdict> judged, const Reports& reports, EndRule endRule,
                                    const LongRunRule& rule);

// While a gang's first ranks have left with a checkpoint and none has failed: for how long the others may go
// on saving theirs. Otherwise zero. `grace` is the job's time to stop.
Duration timeToFollowCheckpoint(const Reports& reports, EndRule endRule, const LongRunRule& rule,
                                Duration grace);

// What stands of a verdict that says `checkpointed`, once the nodes have tried to store it.
Verdict afterStoring(Interrupted verdict, const Reports& reports, bool inPlace);

}  // namespace gangway
