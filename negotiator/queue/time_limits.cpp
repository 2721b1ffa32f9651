#include "negotiator/queue/time_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <string>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/classad/budget.hpp"
#include "core/model/long_run_terms.hpp"
#include "core/model/stop_terms.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/job_rules.hpp"

namespace gangway {
namespace {

struct LimitKind {
  attr::Integer attribute;
  const char* command;
  HoldCode code;
  // It counts from the match, and not from the start of the processes.
  bool ofAge;
  bool ofStay;

  Duration spentBefore(const Attempt& attempt) const {
    return !ofStay ? Duration{} : ofAge ? attempt.stay.age : attempt.stay.runTime;
  }
};

constexpr std::array limitKinds{
    LimitKind{attr::allowedExecuteDuration, "allowed_execute_duration (--time)", HoldCode::durationExceeded,
              false, false},
    LimitKind{attr::maxRuntime, "max_runtime", HoldCode::durationExceeded, false, true},
    LimitKind{attr::allowedJobDuration, "allowed_job_duration", HoldCode::jobDurationExceeded, true, true}};

// A job that is to be held is stopped by the negotiator, if that is there, so that it shows as held at once.
constexpr Duration marginBeforeHold = std::chrono::seconds(1);

struct DeclaredLimit {
  std::optional<Duration> allowed;
  bool tooCostly = false;
};

DeclaredLimit declaredLimit(const Span& job, const LimitKind& kind, Time from) {
  constexpr double longestSeconds = 1e9;
  if (!mayHave(job, kind.attribute)) return {};
  const classad::Budget budget(stepsPerJob);
  const double seconds = job.ad().get(kind.attribute, {.now = from}).number().value_or(0);
  if (budget.exceeded()) return {.tooCostly = true};
  if (!(seconds > 0 && seconds < longestSeconds)) return {};
  return {std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds))};
}

Countdown limitsAndWarning(const Span& job, bool onlyOfStay) {
  const Attempt& attempt = *job.state->attempt;
  Countdown countdown;
  if (mayHave(job, attr::warningSignal)) countdown.warningTime = warningTimeOf(job.ad());
  for (const LimitKind& kind : limitKinds) {
    const auto allowed = declaredLimit(job, kind, attempt.matched).allowed;
    if (!allowed || (onlyOfStay && !kind.ofStay)) continue;
    std::optional<Duration>& left = kind.ofAge ? countdown.age : countdown.runTime;
    left = std::min(*allowed - kind.spentBefore(attempt), left.value_or(Duration::max()));
    // A job that is warned as it starts would never get anywhere.
    if (countdown.warningTime >= *allowed) countdown.warningTime = *allowed / 2;
  }
  return countdown;
}

}  // namespace

std::optional<TimeLimit> timeLimit(const Span& job, Time given, Time runningSince) {
  std::optional<TimeLimit> earliest;
  for (const LimitKind& kind : limitKinds) {
    const Time from = (kind.ofAge ? given : runningSince) - kind.spentBefore(*job.state->attempt);
    const auto [allowed, tooCostly] = declaredLimit(job, kind, from);
    if (tooCostly) return TimeLimit{job.state->attempt->matched, costlyHold({std::string(kind.attribute)})};
    if (!allowed || (earliest && earliest->deadline <= from + *allowed)) continue;
    earliest = {
        from + *allowed,
        {kind.code, 0,
         fmt::format(
             "it ran past its {} of {}; raise that with \"gangway edit {} {}=SECONDS\" and release it",
             kind.command, formatDuration(*allowed), job.range.front().text(),
             std::string_view(kind.attribute))}};
  }
  return earliest;
}

Countdown countdownOfStay(const Span& job) {
  return limitsAndWarning(job, true);
}

Countdown countdownOf(const Span& job, Duration poolGrace) {
  Countdown countdown = limitsAndWarning(job, false);
  const bool isSignalled = mayHave(job, attr::warningSignal) || mayHave(job, attr::wantCheckpointSignal);
  if (!countdown.runTime && !countdown.age && !isSignalled) return countdown;
  const classad::Ad ad = job.ad();
  const bool holds = atTimeLimitOf(ad) == AtTimeLimit::hold;
  if (holds) countdown.margin = marginBeforeHold;
  countdown.grace = vacateTimeOf(ad, poolGrace);
  countdown.stopSignal = stopSignalOf(ad, holds ? JobStatus::held : JobStatus::idle);
  countdown.warningSignal = warningSignalOf(ad);
  countdown.toSteps = attr::warnSteps.of(ad);
  if (!attr::wantCheckpointSignal.of(ad)) return countdown;
  countdown.checkpointSignal = signalIn(ad.get(attr::checkpointSig)).value_or(stopSignalOf(ad));
  const std::int64_t seconds = std::min<std::int64_t>(attr::checkpointInterval.of(ad), INT32_MAX);
  countdown.checkpointInterval = seconds > 0 ? std::chrono::seconds(seconds) : defaultCheckpointInterval;
  return countdown;
}

bool affectsCountdown(const classad::Ad& attributes) {
  const auto isThere = [&](std::string_view name) { return attributes.find(name) != nullptr; };
  return std::ranges::any_of(attr::timeLimits, isThere) ||
         std::ranges::any_of(
             std::array<attr::Name, 9>{attr::warningSignal, attr::warningTime, attr::warnSteps,
                                       attr::onTimeLimit, attr::wantCheckpointSignal, attr::checkpointSig,
                                       attr::checkpointInterval, attr::jobMaxVacateTime, attr::killSig},
             isThere);
}

}  // namespace gangway
