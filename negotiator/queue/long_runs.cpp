// The part of LifeCycle that carries a job from one attempt to the next: after a checkpoint, at its time
// limit, and when it loses a node (docs/job-policy.md).
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/long_run_terms.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/life_cycle.hpp"
#include "negotiator/queue/time_limits.hpp"

namespace gangway {
namespace {

// A job that makes no progress would otherwise be requeued for ever.
constexpr std::int64_t limitsBeforeHold = 100;

// Each slot's node, but for those that have gone.
std::string survivorsOf(const Attempt& attempt, const Reports& reports) {
  std::vector<std::string> nodes;
  for (const Slot& slot : attempt.placement) {
    const NodeReport& report = reports.at(slot.node);
    if (!report.lost && !(report.progress && report.progress->interrupted)) nodes.push_back(slot.node);
  }
  return join(nodes, ",");
}

bool mayHaveRun(const AttemptEnd& end) {
  return !neverRan(end) && std::ranges::any_of(end.reports, [](const auto& entry) {
    const NodeReport& report = entry.second;
    return report.lost || (report.progress && report.progress->runTime > Duration{});
  });
}

}  // namespace

bool LifeCycle::continueStay(const Span& job, const AttemptEnd& end, Time now) {
  const auto* interrupted = std::get_if<Interrupted>(&end.verdict);
  const Attempt& before = *job.state->attempt;
  // A restored attempt's successor must skip the numbers that were used since the backup.
  if (interrupted == nullptr || interrupted->cause != Interrupted::Cause::checkpoint ||
      job.state->status != JobStatus::running || before.freed || before.restored) {
    return false;
  }
  JobState next = vacated(*job.state, end, job.cluster->hasParts(), now);
  const std::shared_ptr<const Attempt> ended = next.attempt;
  auto attempt = std::make_shared<Attempt>(before);
  ++attempt->number;
  ++attempt->nonce;
  attempt->matched = now;
  attempt->earlier = ended->totals();
  attempt->stay = {before.number, before.stay.runTime + ended->result->used.runTime,
                   before.stay.age + ended->result->used.wallTime};
  for (auto& [node, incarnation] : attempt->incarnations) {
    if (const auto known = parts_.nodeTable.nodes().find(node); known != parts_.nodeTable.nodes().end())
      incarnation = known->second.incarnation;
  }
  next.attempt = std::move(attempt);
  next.placed = true;
  earlierAttempts_.push_back({end.job, ended});
  parts_.dispatcher.start(move(job, Kind::checkpointed, std::move(next), now));
  return true;
}

void LifeCycle::reachTimeLimit(const Span& job, const Span& after, Time now) {
  const classad::Ad ad = after.ad();
  const Time matched = job.state->attempt->matched;
  // There is none if an edit has lifted it since.
  const auto limit = timeLimit(job, matched, matched);
  if (limit && atTimeLimitOf(ad) != AtTimeLimit::requeue)
    return void(move(job, Kind::held, held(*after.state, limit->hold, now), now));

  const std::int64_t count = attr::numTimeLimits.of(ad) + 1;
  const JobState next = withAttribute(*after.state, attr::numTimeLimits, count);
  if (count % limitsBeforeHold != 0)
    return void(move(job, Kind::requeued, requeued(next, "it reached its time limit", now), now));
  const Hold hold{
      HoldCode::durationExceeded, 0,
      fmt::format("it has reached its time limit {} times; see that it goes on from where it was, "
                  "and release it for {} more",
                  count, limitsBeforeHold)};
  move(job, Kind::held, held(next, hold, now), now);
}

bool LifeCycle::endInsteadOfRerun(const Span& job, const Span& after, const AttemptEnd& end, Time now) {
  const auto* interrupted = std::get_if<Interrupted>(&end.verdict);
  if (interrupted == nullptr || !mayHave(after, attr::rerunnable) || attr::rerunnable.of(after.ad()) ||
      !mayHaveRun(end)) {
    return false;
  }
  const bool evicted = job.state->status == JobStatus::idle;
  // A person has held and released it.
  if (evicted && attr::lastVacateTime.of(after.ad()) != unixSeconds(job.state->entered)) return false;
  if (interrupted->checkpointed) return false;
  classad::Ad exit;
  exit.set(attr::exitBySignal, true);
  exit.set(attr::exitSignal, SIGKILL);
  exit.set(attr::exitReason,
           fmt::format("{}was cut short, and may not run again: {}", job.cluster->hasParts() ? "it " : "",
                       evicted ? whyNotRunning(*job.state) : interrupted->reason));
  exit.set(attr::endCause, evicted ? endedByEviction : endedByNodeFailure);
  move(job, Kind::completed, completed(withoutAttribute(edited(*after.state, exit), attr::exitCode), now),
       now);
  return true;
}

void LifeCycle::concludeInterrupted(const Span& job, const Span& after, const AttemptEnd& end, Time now) {
  const auto& interrupted = std::get<Interrupted>(end.verdict);
  if (interrupted.cause == Interrupted::Cause::timeLimit) return reachTimeLimit(job, after, now);
  if (endInsteadOfRerun(job, after, end, now)) return;
  if (neverRan(end)) {
    const JobState next = requeuedUnstarted(*after.state, interrupted.reason, now);
    return void(move(job, Kind::requeued, avoidingFailure(job, next, end, now), now));
  }
  const std::string survivors =
      interrupted.cause == Interrupted::Cause::node ? survivorsOf(*job.state->attempt, end.reports) : "";
  const JobState next = requeued(*after.state, interrupted.reason, now);
  move(job, Kind::requeued, survivors.empty() ? next : withAttribute(next, attr::keptNodes, survivors), now);
}

}  // namespace gangway
