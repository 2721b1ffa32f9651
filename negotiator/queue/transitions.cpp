#include "negotiator/queue/transitions.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/json.hpp"
#include "core/model/long_run_terms.hpp"
#include "core/model/node_fault.hpp"
#include "core/model/step_json.hpp"
#include "negotiator/queue/gang_watch.hpp"
#include "negotiator/queue/standard_attributes.hpp"

namespace gangway {
namespace {

using classad::Ad;

// Gives `state` changes of its own, to write on until it is shared.
Ad& ownChanges(JobState& state) {
  auto changes = state.changes ? std::make_shared<Ad>(*state.changes) : std::make_shared<Ad>();
  state.changes = changes;
  return *changes;
}

JobState withStatus(JobState state, JobStatus status, Time now) {
  state.status = status;
  state.entered = now;
  state.queued.reset();
  return state;
}

void addCount(Ad& ad, std::string_view name, std::int64_t more) {
  ad.set(name, ad.get(name).integer().value_or(0) + more);
}

void addSeconds(Ad& ad, std::string_view name, Duration more) {
  const auto sum = std::chrono::duration<double>(ad.get(name).number().value_or(0)) + more;
  ad.set(name, inSeconds(std::chrono::round<Duration>(sum)));
}

void forgetHold(Ad& ad) {
  const std::pair<attr::Name, attr::Name> names[] = {{attr::holdReason, attr::lastHoldReason},
                                                     {attr::holdReasonCode, attr::lastHoldReasonCode},
                                                     {attr::holdReasonSubCode, attr::lastHoldReasonSubCode}};
  for (const auto& [name, last] : names) {
    if (const classad::Expr* value = ad.find(name)) ad.set(last, classad::Expr(*value));
    ad.erase(name);
  }
  ad.erase(attr::heldByAdmin);
}

void recordExit(Ad& ad, const Finished& finished, bool gang) {
  for (const attr::Name name :
       std::initializer_list<attr::Name>{attr::exitCode, attr::exitSignal, attr::exitReason, attr::failedRank,
                                         attr::failedNode, attr::endCause})
    ad.erase(name);
  addCount(ad, attr::numJobCompletions, 1);
  const bool signalled = finished.exit.kind == Exit::Kind::signalled;
  ad.set(attr::exitBySignal, signalled);
  ad.set(signalled ? attr::exitSignal : attr::exitCode, signalled ? finished.exit.code : finished.exitCode());
  const std::string cause = finished.cause(gang);
  if (cause.empty()) return;
  ad.set(attr::exitReason, cause);
  if (finished.timedOut) ad.set(attr::endCause, endedByTimeLimit);
  if (!gang || finished.timedOut) return;
  ad.set(attr::failedRank, finished.exit.rank);
  ad.set(attr::failedNode, finished.node);
}

void recordCheckpoint(Ad& ad, const Attempt& attempt, Time now) {
  addCount(ad, attr::numCkpts, 1);
  ad.set(attr::lastCkptTime, unixSeconds(now));
  if (!attempt.inPlace) return ad.set(attr::storedCheckpoint, attempt.number);
  // Nothing says which of the files in its directory are the checkpoint, so a transfer could not bring it.
  ad.set(attr::shouldTransferFiles, "NO");
}

// These hold from one attempt's end to the next.
void forgetNodes(Ad& ad) {
  for (const attr::Text name : {attr::keptNodes, attr::failedOnNodes, attr::avoidedNodes}) ad.erase(name);
}

// `state` is that in which the attempt's end has found the job.
AttemptResult resultOf(const JobState& state, const AttemptEnd& end, bool gang, Time now) {
  using Outcome = AttemptResult::Outcome;
  constexpr std::size_t longestReason = 2000;
  AttemptResult result{.ended = now};
  if (!neverRan(end)) result.used = attemptUsageOf(end.reports, state.attempt->matched, now);
  if (const auto* finished = std::get_if<Finished>(&end.verdict)) {
    const bool signalled = finished->exit.kind == Exit::Kind::signalled;
    result.outcome = signalled ? Outcome::signalled : Outcome::exited;
    result.code = signalled ? finished->exit.code : finished->exitCode();
    result.reason = finished->cause(gang);
  } else if (const auto* faulted = std::get_if<Faulted>(&end.verdict)) {
    result.outcome = Outcome::faulted;
    result.code = static_cast<std::int32_t>(faulted->fault.code);
    result.reason = fmt::format("on {}: {}", faulted->node, faulted->fault.reason);
  } else {
    result.outcome = Outcome::interrupted;
    result.reason = state.stopping() ? whyNotRunning(state) : std::get<Interrupted>(end.verdict).reason;
  }
  result.reason.resize(std::min(result.reason.size(), longestReason));
  return result;
}

}  // namespace

JobState held(const JobState& state, const Hold& hold, Time now) {
  JobState next = withStatus(state, JobStatus::held, now);
  Ad& ad = ownChanges(next);
  ad.set(attr::holdReason, hold.reason);
  ad.set(attr::holdReasonCode, static_cast<int>(hold.code));
  ad.set(attr::holdReasonSubCode, hold.subCode);
  // A later hold, as for outputs that cannot be delivered, does not end an admin's.
  if (!hold.admin.empty()) ad.set(attr::heldByAdmin, hold.admin);
  addCount(ad, attr::numHolds, 1);
  ad.erase(attr::keptNodes);
  return next;
}

JobState released(const JobState& state, const std::string& reason, Time now) {
  JobState next = withStatus(state, JobStatus::idle, now);
  Ad& ad = ownChanges(next);
  forgetHold(ad);
  ad.set(attr::releaseReason, reason);
  return next;
}

JobState removed(const JobState& state, const std::string& reason, Time now) {
  JobState next = withStatus(state, JobStatus::removed, now);
  Ad& ad = ownChanges(next);
  forgetHold(ad);
  forgetNodes(ad);
  ad.erase(attr::storedCheckpoint);
  ad.set(attr::removeReason, reason);
  ad.set(attr::completionDate, unixSeconds(now));
  return next;
}

JobState requeued(const JobState& state, const std::string& reason, Time now) {
  JobState next = withStatus(state, JobStatus::idle, now);
  Ad& ad = ownChanges(next);
  ad.set(attr::vacateReason, reason);
  ad.set(attr::lastVacateTime, unixSeconds(now));
  addCount(ad, attr::numVacates, 1);
  return next;
}

JobState requeuedUnstarted(const JobState& state, const std::string& reason, Time now) {
  JobState next = requeued(state, reason, now);
  next.queued = state.queued;
  return next;
}

JobState retried(const JobState& state, Time now) {
  JobState next = withStatus(state, JobStatus::idle, now);
  Ad& ad = ownChanges(next);
  // Without its count of completions, it has its max_retries anew.
  for (const attr::Name name : std::initializer_list<attr::Name>{
           attr::completionDate, attr::removeReason, attr::exitBySignal, attr::exitCode, attr::exitSignal,
           attr::exitReason, attr::failedRank, attr::failedNode, attr::endCause, attr::numJobCompletions,
           attr::dagMessage})
    ad.erase(name);
  addCount(ad, attr::numRetries, 1);
  return next;
}

JobState completed(const JobState& state, Time now) {
  JobState next = withStatus(state, JobStatus::completed, now);
  Ad& ad = ownChanges(next);
  ad.set(attr::completionDate, unixSeconds(now));
  ad.erase(attr::storedCheckpoint);
  return next;
}

JobState withAttribute(JobState state, std::string_view name, const classad::Value& value) {
  ownChanges(state).set(name, value);
  return state;
}

JobState withoutAttribute(JobState state, std::string_view name) {
  if (state.changes && state.changes->find(name) != nullptr) ownChanges(state).erase(name);
  return state;
}

JobState edited(const JobState& state, const Ad& attributes) {
  JobState next = state;
  Ad& ad = ownChanges(next);
  if (attributes.find(attr::requestMemory) != nullptr) ad.set(attr::defaultRequestMemory, false);
  ad.merge(attributes);
  return next;
}

JobState started(const JobState& state, Attempt attempt) {
  JobState next = withStatus(state, JobStatus::running, attempt.matched);
  Ad& ad = ownChanges(next);
  addCount(ad, attr::numJobStarts, 1);
  ad.erase(attr::jobCurrentStartExecutingDate);
  ad.erase(attr::keptNodes);
  ad.erase(attr::endCause);
  // Only a transfer brings a stored checkpoint.
  if (attr::storedCheckpoint.of(ad) > 0) {
    attempt.inPlace = false;
    attempt.carried = {};
    attempt.mounts.clear();
  }
  forgetWatch(ad);
  if (!state.attempt) ad.set(attr::jobStartDate, unixSeconds(attempt.matched));
  ad.set(attr::queueSeconds, inSeconds(attempt.matched - state.entered));
  attempt.granted = Grant::of(attempt.placement);
  if (state.attempt) attempt.earlier = state.attempt->totals();
  next.attempt = std::make_shared<Attempt>(std::move(attempt));
  next.placed = true;
  next.queued = state.waitsSince();
  return next;
}

bool neverRan(const AttemptEnd& end) {
  const auto failedByNode = [](const auto& entry) {
    return entry.second.progress && isNodeFault(entry.second.progress->fault);
  };
  if (std::ranges::any_of(end.reports, failedByNode)) return true;
  const auto* faulted = std::get_if<Faulted>(&end.verdict);
  return faulted != nullptr && faulted->fault.code != HoldCode::outputTransfer &&
         faulted->fault.code != HoldCode::outOfResources;
}

namespace {

void recordSteps(Ad& ad, const Reports& reports) {
  ad.erase(attr::steps);
  for (const auto& [node, report] : reports) {
    if (report.progress && !report.progress->steps.empty())
      ad.set(attr::steps, classad::exprFromJson(stepsToJson(report.progress->steps)));
  }
}

}  // namespace

JobState vacated(const JobState& state, const AttemptEnd& end, bool gang, Time now) {
  JobState next = state;
  next.placed = false;
  auto attempt = std::make_shared<Attempt>(*state.attempt);
  const auto [usage, wallTime, runTime, frozenTime] =
      attempt->result.emplace(resultOf(state, end, gang, now)).used;
  next.attempt = std::move(attempt);
  Ad& ad = ownChanges(next);
  forgetNodes(ad);
  const auto* interrupted = std::get_if<Interrupted>(&end.verdict);
  if (interrupted != nullptr && interrupted->checkpointed && state.status != JobStatus::removed)
    recordCheckpoint(ad, *next.attempt, now);
  if (neverRan(end)) {
    if (state.attempt->stay.continues > 0) return next;
    addCount(ad, attr::numJobStarts, -1);
    return next;
  }
  addSeconds(ad, attr::remoteWallClockTime, wallTime);
  addSeconds(ad, attr::remoteUserCpu, usage.userCpu);
  addSeconds(ad, attr::remoteSysCpu, usage.systemCpu);
  const AttemptResult& result = *next.attempt->result;
  recordWatch(ad, end.reports, result.outcome == AttemptResult::Outcome::exited && result.code == 0);
  ad.set(attr::memoryUsage, usage.peakMemory.count);
  if (frozenTime > Duration{}) addSeconds(ad, attr::frozenSeconds, frozenTime);
  ad.set(attr::runSeconds, inSeconds(runTime));
  ad.set(attr::launchSeconds, inSeconds(wallTime - runTime));
  recordStandardUsage(ad, *next.attempt, {usage, wallTime, runTime, frozenTime}, end);
  recordSteps(ad, end.reports);
  if (const auto* finished = std::get_if<Finished>(&end.verdict)) recordExit(ad, *finished, gang);
  return next;
}

}  // namespace gangway
