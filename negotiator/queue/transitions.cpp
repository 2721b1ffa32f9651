#include "negotiator/queue/transitions.hpp"

#include <algorithm>

#include "core/model/node_fault.hpp"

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
  for (const std::string name : {"HoldReason", "HoldReasonCode", "HoldReasonSubCode"}) {
    if (const classad::Expr* value = ad.find(name)) ad.set("Last" + name, classad::Expr(*value));
    ad.erase(name);
  }
}

void recordExit(Ad& ad, const Finished& finished, bool gang) {
  for (const char* name : {"ExitCode", "ExitSignal", "ExitReason", "FailedRank", "FailedNode"})
    ad.erase(name);
  addCount(ad, "NumJobCompletions", 1);
  const bool signalled = finished.exit.kind == Exit::Kind::signalled;
  ad.set("ExitBySignal", signalled);
  ad.set(signalled ? "ExitSignal" : "ExitCode", signalled ? finished.exit.code : finished.exitCode());
  const std::string cause = finished.cause(gang);
  if (cause.empty()) return;
  ad.set("ExitReason", cause);
  if (!gang) return;
  ad.set("FailedRank", finished.exit.rank);
  ad.set("FailedNode", finished.node);
}

}  // namespace

JobState held(const JobState& state, const Hold& hold, Time now) {
  JobState next = withStatus(state, JobStatus::held, now);
  Ad& ad = ownChanges(next);
  ad.set("HoldReason", hold.reason);
  ad.set("HoldReasonCode", static_cast<int>(hold.code));
  ad.set("HoldReasonSubCode", hold.subCode);
  addCount(ad, "NumHolds", 1);
  return next;
}

JobState released(const JobState& state, const std::string& reason, Time now) {
  JobState next = withStatus(state, JobStatus::idle, now);
  Ad& ad = ownChanges(next);
  forgetHold(ad);
  ad.set("ReleaseReason", reason);
  return next;
}

JobState removed(const JobState& state, const std::string& reason, Time now) {
  JobState next = withStatus(state, JobStatus::removed, now);
  Ad& ad = ownChanges(next);
  forgetHold(ad);
  ad.set("RemoveReason", reason);
  ad.set("CompletionDate", unixSeconds(now));
  return next;
}

JobState requeued(const JobState& state, const std::string& reason, Time now) {
  JobState next = withStatus(state, JobStatus::idle, now);
  ownChanges(next).set("VacateReason", reason);
  return next;
}

JobState requeuedUnstarted(const JobState& state, const std::string& reason, Time now) {
  JobState next = requeued(state, reason, now);
  next.queued = state.queued;
  return next;
}

JobState completed(const JobState& state, Time now) {
  JobState next = withStatus(state, JobStatus::completed, now);
  ownChanges(next).set("CompletionDate", unixSeconds(now));
  return next;
}

JobState edited(const JobState& state, const Ad& attributes) {
  JobState next = state;
  Ad& ad = ownChanges(next);
  if (attributes.find("RequestMemory") != nullptr) ad.set("DefaultRequestMemory", false);
  ad.merge(attributes);
  return next;
}

JobState started(const JobState& state, Attempt attempt) {
  JobState next = withStatus(state, JobStatus::running, attempt.matched);
  Ad& ad = ownChanges(next);
  addCount(ad, "NumJobStarts", 1);
  if (!state.attempt) ad.set("JobStartDate", unixSeconds(attempt.matched));
  ad.set("QueueSeconds", inSeconds(attempt.matched - state.entered));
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

JobState vacated(const JobState& state, const AttemptEnd& end, bool gang, Time now) {
  JobState next = state;
  next.placed = false;
  Ad& ad = ownChanges(next);
  if (neverRan(end)) {
    addCount(ad, "NumJobStarts", -1);
    return next;
  }
  Duration runTime{};
  for (const auto& [node, report] : end.reports) {
    if (report.progress) runTime = std::max(runTime, report.progress->runTime);
  }
  const Duration frozenTime = frozenTimeOf(end.reports);
  const Duration wallTime = std::max(now - state.attempt->matched - frozenTime, runTime);
  const Usage usage = usageOf(end.reports);
  addSeconds(ad, "RemoteWallClockTime", wallTime);
  addSeconds(ad, "RemoteUserCpu", usage.userCpu);
  addSeconds(ad, "RemoteSysCpu", usage.systemCpu);
  ad.set("MemoryUsage", usage.peakMemory.count);
  if (frozenTime > Duration{}) addSeconds(ad, "FrozenSeconds", frozenTime);
  ad.set("RunSeconds", inSeconds(runTime));
  ad.set("LaunchSeconds", inSeconds(wallTime - runTime));
  if (const auto* finished = std::get_if<Finished>(&end.verdict)) recordExit(ad, *finished, gang);
  return next;
}

}  // namespace gangway
