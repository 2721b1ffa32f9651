#include "negotiator/queue/life_cycle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/local_universe.hpp"
#include "core/os/invariant.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/memory_rules.hpp"
#include "negotiator/queue/time_limits.hpp"
#include "negotiator/queue/undelivered.hpp"

namespace gangway {
namespace {

using Action = Ruling::Action;
using std::chrono::seconds;

// A job that is held and released, or vacated, over and over does so ever more slowly.
Duration firstReviewPause(const Span& jobs) {
  const JobState& state = *jobs.state;
  const bool vacates = state.status == JobStatus::running && mayHave(jobs, attr::periodicVacate);
  if (state.status != JobStatus::held && !vacates) return Duration::zero();
  const auto times = state.changes->get(vacates ? attr::numJobStarts : attr::numHolds).integer();
  return seconds(std::clamp<std::int64_t>(times.value_or(1), 1, 60));
}

Span withState(const Span& jobs, JobState state) {
  return {jobs.cluster, jobs.range, std::make_shared<JobState>(std::move(state))};
}

// A requeued job can be matched before its periodic_hold has had its turn, which must still keep it from
// running again. "gangway run" relies on that.
std::optional<Hold> holdBeforeStart(const Span& job, Time now) {
  if (!job.state->attempt || !mayHave(job, attr::periodicHold)) return missedDeferral(job, now);
  const Ruling ruling = rulePeriodically(job.ad(), JobStatus::idle, now);
  return ruling.action == Ruling::Action::hold ? std::optional(ruling.why) : std::nullopt;
}

// Nodes report rank 0 and their first failure. Their other ranks are known only if nothing was stopped.
std::optional<Exit> exitOfRank(std::uint32_t rank, const NodeReport& report) {
  if (!report.progress) return std::nullopt;
  const Progress& progress = *report.progress;
  for (const auto& exit : {progress.leader, progress.firstFailure, progress.firstUnconnected}) {
    if (exit && exit->rank == rank) return exit;
  }
  if (!report.stopped && !progress.firstFailure) return Exit{.rank = rank};
  return std::nullopt;
}

std::vector<Exit> rankExitsOf(const Attempt& attempt, const AttemptEnd& end) {
  std::vector<Exit> exits;
  for (const Slot& slot : attempt.placement) {
    // After a redelivery there are no reports.
    const auto report = end.reports.find(slot.node);
    if (report == end.reports.end()) continue;
    if (const auto exit = exitOfRank(slot.rank, report->second)) exits.push_back(*exit);
  }
  return exits;
}

}  // namespace

std::optional<Time> earliest(std::initializer_list<std::optional<Time>> times) {
  std::optional<Time> first;
  for (const auto& time : times) {
    if (time && (!first || *time < *first)) first = time;
  }
  return first;
}

LifeCycle::LifeCycle(Parts parts, Duration killGrace, const Stored& stored)
    : parts_(parts),
      killGrace_(killGrace),
      eligibility_(parts.table, parts.policy, stored.facts),
      mail_(stored.facts, parts.table, parts.events),
      lastTransition_(stored.lastTransition) {}

void LifeCycle::resume(Time now) {
  for (const auto& [id, entry] : parts_.table.clusters()) {
    for (const Span& jobs : parts_.table.within(entry.all())) {
      if (const JobState& state = *jobs.state; state.placed) {
        if (!isLocal(*jobs.cluster)) {
          parts_.policy.adopt({jobs.cluster, jobs.range, state.changes}, state.attempt->placement,
                              state.attempt->stayBegan(), now);
        }
        parts_.dispatcher.adopt(jobs);
      }
      watch(jobs, now);
    }
    eligibility_.widen(id, now);
  }
}

void LifeCycle::submit(const std::shared_ptr<const Cluster>& cluster, const std::vector<JobRange>& onHold,
                       Time now) {
  const Span all = withState({cluster, {cluster->id, 0, cluster->jobs()}}, firstStateOf(*cluster, now));
  record(nullptr, {.kind = Kind::submitted, .time = now, .jobs = all});
  const Hold asked{HoldCode::submittedOnHold, 0,
                   "it was submitted on hold; start it with \"gangway release\""};
  const auto heldState = std::make_shared<JobState>(held(*all.state, asked, now));
  for (const JobRange range : onHold)
    record(all.state.get(), {.kind = Kind::held, .time = now, .jobs = {cluster, range, heldState}});
  for (const Span& jobs : parts_.table.within(all.range)) watch(jobs, now);
  eligibility_.widen(cluster->id, now);
  news_ = true;
}

void LifeCycle::resubmit(const Span& job, Time now) {
  record(nullptr, {.kind = Kind::submitted, .time = now, .jobs = job});
  watch(job, now);
  eligibility_.widen(job.range.cluster, now);
  news_ = true;
}

void LifeCycle::meetDependencies(const Span& jobs, Time now) {
  classad::Ad met;
  met.set(attr::dependenciesMet, true);
  JobState next = edited(*jobs.state, met);
  // Or they would be older than every job that could have run meanwhile.
  if (next.waits()) next.entered = now;
  move(jobs, Kind::edited, std::move(next), now);
}

void LifeCycle::record(const JobState* before, Transition transition) {
  const Span& jobs = transition.jobs;
  const JobState& state = *jobs.state;
  if (before == nullptr) {
    ensure(parts_.table.within(jobs.range).empty(), "a job that is submitted is not in the queue");
  } else {
    const auto current = parts_.table.from(jobs.range.front());
    ensure(current && current->state.get() == before && current->range.front() == jobs.range.front() &&
               current->range.count >= jobs.range.count,
           "a change begins from the state that its jobs are in");
    ensure(before->status != JobStatus::removed || state.status == JobStatus::removed, "a removal is final");
    transition.from = before->status;
    transition.attemptBefore = before->attempt;
  }
  ensure(!state.placed || (state.attempt && jobs.range.count == 1), "a placed job has an attempt of its own");
  ensure(state.placed || state.status != JobStatus::running, "a running job is placed");

  transition.number = ++lastTransition_;
  eligibility_.changed(before, jobs);
  parts_.table.set(jobs);
  parts_.events.add(transition);
  mail_.add(transition);
  if (observer_) observer_(transition);
  transitions_.push_back(std::move(transition));
}

void LifeCycle::takeChanges(Changes& changes) {
  eligibility_.takeChanges(changes);
  mail_.takeChanges(changes);
  nextStates_.forget();
  changes.transitions = std::exchange(transitions_, {});
  changes.attempts = std::exchange(earlierAttempts_, {});
}

Span LifeCycle::move(const Span& jobs, Kind kind, JobState next, Time now, std::vector<Exit> rankExits) {
  return move(jobs, kind, std::make_shared<const JobState>(std::move(next)), now, std::move(rankExits));
}

Span LifeCycle::move(const Span& jobs, Kind kind, std::shared_ptr<const JobState> next, Time now,
                     std::vector<Exit> rankExits) {
  Span moved{jobs.cluster, jobs.range, std::move(next)};
  if (jobs.state->waits()) parts_.policy.dequeue(jobs.range);
  if (moved.state->stopping()) parts_.dispatcher.stop(moved, killGrace_);
  record(jobs.state.get(), {.kind = kind, .time = now, .jobs = moved, .rankExits = std::move(rankExits)});
  watch(moved, now);
  eligibility_.widen(jobs.range.cluster, now);
  news_ = true;
  return moved;
}

void LifeCycle::watch(const Span& jobs, Time now) {
  const JobState& state = *jobs.state;
  if (state.ended() || state.stopping()) return;
  if (state.waits()) eligibility_.offer(jobs, now);
  if (state.placed) {
    if (const auto limit = timeLimit(jobs, state.attempt->matched, state.attempt->matched))
      timeLimits_.set(limit->deadline, jobs);
  }
  watchAvoidance(jobs, now);
  if (hasPeriodicRule(jobs)) reviews_.set(now + firstReviewPause(jobs), jobs);
}

void LifeCycle::hold(const Span& jobs, const Hold& hold, Time now) {
  const auto make = [&] { return held(*jobs.state, hold, now); };
  move(jobs, Kind::held, nextStates_.after(jobs, {Kind::held, now, hold}, make), now);
}

void LifeCycle::release(const Span& jobs, const std::string& reason, Time now) {
  const auto make = [&] { return released(*jobs.state, reason, now); };
  if (!jobs.state->attempt) {
    move(jobs, Kind::released, nextStates_.after(jobs, {Kind::released, now, {.reason = reason}}, make), now);
    return;
  }
  const JobState next = make();
  const bool redelivers = !next.placed && wantsRedelivery(next);
  const Span moved =
      move(jobs, Kind::released, next.placed || redelivers ? next : withoutUndelivered(jobs, next), now);
  if (redelivers) redeliver(moved, next, now);
}

void LifeCycle::remove(const Span& jobs, const std::string& reason, Time now) {
  const auto make = [&] {
    const JobState next = removed(*jobs.state, reason, now);
    return next.placed ? next : withoutUndelivered(jobs, next);
  };
  move(jobs, Kind::removed, nextStates_.after(jobs, {Kind::removed, now, {.reason = reason}}, make), now);
}

void LifeCycle::requeue(const Span& job, const std::string& reason, Time now) {
  if (job.state->attempt->undelivered) return;
  parts_.dispatcher.stop(job, killGrace_, Duration{});
  move(job, Kind::requeued, requeued(*job.state, reason, now), now);
}

void LifeCycle::edit(const Span& jobs, const classad::Ad& attributes, Time now) {
  edit(jobs, std::make_shared<const classad::Ad>(attributes), now);
}

void LifeCycle::edit(const Span& jobs, const std::shared_ptr<const classad::Ad>& attributes, Time now) {
  const auto make = [&] { return edited(*jobs.state, *attributes); };
  const Span moved =
      move(jobs, Kind::edited, nextStates_.after(jobs, {Kind::edited, now, {}, attributes}, make), now);
  const JobState& state = *moved.state;
  const auto deadlineOf = [&](const Span& job) {
    const auto limit = timeLimit(job, state.attempt->matched, state.attempt->matched);
    return limit ? limit->deadline : Time::max();
  };
  // The estimates of other jobs' starts rest on a running job's limit.
  if (state.status == JobStatus::running && !isLocal(*jobs.cluster) &&
      deadlineOf(moved) != deadlineOf(jobs)) {
    parts_.policy.adopt({moved.cluster, moved.range, state.changes}, state.attempt->placement,
                        state.attempt->stayBegan(), now);
  }
  if (state.placed && affectsCountdown(*attributes)) parts_.dispatcher.recount(moved);
}

void LifeCycle::start(const Span& job, Attempt attempt, Time now) {
  if (const auto why = holdBeforeStart(job, now)) {
    parts_.policy.finished(job.range.front(), false, now);
    return hold(job, *why, now);
  }
  if (job.state->attempt) earlierAttempts_.push_back({job.range.front(), job.state->attempt});
  parts_.dispatcher.start(move(job, Kind::started, started(*job.state, std::move(attempt)), now));
}

void LifeCycle::evict(const Span& job, const Eviction& eviction, Time now, std::optional<Duration> notice) {
  if (job.state->status != JobStatus::running) return;
  if (parts_.dispatcher.decided(eviction.job))
    return parts_.dispatcher.endStay(eviction.job, eviction.reason);
  const bool unstarted =
      parts_.dispatcher.confirmed(eviction.job) && !parts_.dispatcher.started(eviction.job);
  parts_.dispatcher.stop(job, eviction.grace, notice);
  move(job, Kind::requeued, (unstarted ? requeuedUnstarted : requeued)(*job.state, eviction.reason, now),
       now);
}

void LifeCycle::setSubmitHostPresent(const std::string& agent, bool present, Time now) {
  eligibility_.setPresent(agent, present, now);
  news_ = true;
  if (present) return;
  for (const Span& job : parts_.table.placed()) {
    const JobId one = job.range.front();
    if (job.state->status != JobStatus::running || !eligibility_.lacksItsHost(*job.cluster) ||
        !parts_.dispatcher.confirmed(one) || parts_.dispatcher.started(one))
      continue;
    const std::string& host = job.cluster->origin.agent;
    evict(job, {one, {}, fmt::format("its submit host {} went away before it started", host)}, now);
  }
}

void LifeCycle::vacateEarly(const Span& job, Time now) {
  parts_.policy.finished(job.range.front(), false, now);
  auto attempt = std::make_shared<Attempt>(*job.state->attempt);
  for (Slot& slot : attempt->placement) slot = {.node = slot.node, .rank = slot.rank, .part = slot.part};
  if (!attempt->freed && !attempt->result) attempt->freed = now;
  JobState state = *job.state;
  state.attempt = std::move(attempt);
  // Not by move(): a job that has exited is past its time limit and its periodic expressions.
  record(job.state.get(), {.kind = Kind::freed, .time = now, .jobs = withState(job, std::move(state))});
  news_ = true;
}

void LifeCycle::finish(const AttemptEnd& end, Time now) {
  const Span job = parts_.table.find(end.job).value();
  if (job.state->attempt->undelivered) return finishRedelivery(job, end, now);
  if (continueStay(job, end, now)) return;
  const bool finished = std::holds_alternative<Finished>(end.verdict);
  parts_.policy.finished(end.job, finished, now);
  const Span after = withState(job, delivered(vacated(*job.state, end, job.cluster->hasParts(), now), end));
  if (end.disposal == Disposal::checkpoint) {
    // The nodes have kept its directories for an attempt that would continue it.
    for (const auto& [node, report] : end.reports)
      parts_.dispatcher.discard({end.job, job.state->attempt->number}, {node});
  } else if (holdUndelivered(job, after, end, now)) {
    return;
  }
  const JobStatus status = job.state->status;
  // An eviction that came too late costs no finished work.
  if (status == JobStatus::running || (status == JobStatus::idle && finished))
    return conclude(job, after, end, now);
  if (status == JobStatus::idle && endInsteadOfRerun(job, after, end, now)) return;
  move(job, Kind::stopped, *after.state, now);
}

// What follows from an attempt's own end.
void LifeCycle::conclude(const Span& job, const Span& after, const AttemptEnd& end, Time now) {
  const classad::Ad ad = after.ad();
  const auto requeue = [&](const JobState& state, const std::string& reason) {
    move(job, Kind::requeued, (neverRan(end) ? requeuedUnstarted : requeued)(state, reason, now), now);
  };
  const auto holdFor = [&](const Hold& hold) { move(job, Kind::held, held(*after.state, hold, now), now); };

  const auto unconfirmed = [](const auto& entry) { return entry.second.lost && !entry.second.progress; };
  if (job.state->attempt->restored && std::ranges::any_of(end.reports, unconfirmed)) {
    return holdFor(
        {HoldCode::userRequest, 0,
         "it was running when the backup was made, and may have ended since; look at its output, and "
         "then use \"gangway release\" or \"gangway rm\""});
  }
  if (std::holds_alternative<Interrupted>(end.verdict)) return concludeInterrupted(job, after, end, now);
  if (tryElsewhere(job, after, end, now)) return;
  if (const auto retry = retryForMemory(ad, *job.state->attempt, end, parts_.policy))
    return requeue(edited(*after.state, retry->changes), retry->reason);
  if (const auto* faulted = std::get_if<Faulted>(&end.verdict)) {
    const std::string reason = fmt::format("on {}: {}{}", faulted->node, faulted->fault.reason,
                                           memoryAdvice(ad, *job.state->attempt, end));
    return holdFor({faulted->fault.code, faulted->fault.errorNumber, reason});
  }
  applyExitRules(job, after, end, now);
}

void LifeCycle::applyExitRules(const Span& job, const Span& after, const AttemptEnd& end, Time now) {
  const Ruling ruling = ruleOnExit(after.ad(), now);
  if (ruling.action == Action::hold) {
    move(job, Kind::held, held(*after.state, ruling.why, now), now);
  } else if (ruling.action == Action::requeue) {
    move(job, Kind::requeued, avoidingFailure(job, requeued(*after.state, ruling.why.reason, now), end, now),
         now);
  } else {
    // It may be retried later.
    rememberAvoidance(
        move(job, Kind::completed, avoidingFailure(job, completed(*after.state, now), end, now), now,
             job.cluster->isGang() ? rankExitsOf(*job.state->attempt, end) : std::vector<Exit>()));
  }
}

void LifeCycle::wake(Time now) {
  for (const Span& job : timeLimits_.takeDue(parts_.table, now)) reviewTimeLimit(job, now);
  for (const Span& job : avoidances_.takeDue(parts_.table, now)) reviewAvoidance(job, now);
  queueReviews(Review::Kind::deferral, eligibility_.takeDeferred(now));
  queueReviews(Review::Kind::periodic, reviews_.takeDue(parts_.table, now));
  reviewSlice(now);
}

std::optional<Time> LifeCycle::nextWake() const {
  if (!reviewsDue_.empty()) return reviewedAt_;
  return earliest({eligibility_.nextWake(), timeLimits_.next(), avoidances_.next(), reviews_.next()});
}

void LifeCycle::reviewTimeLimit(const Span& job, Time now) {
  const JobId id = job.range.front();
  if (parts_.dispatcher.decided(id)) return;
  // The job may have ended in time on a node that has not been able to say so.
  if (!parts_.dispatcher.confirmed(id)) return timeLimits_.set(now + seconds(1), job);
  const Beginnings began = parts_.dispatcher.beginnings(id, now);
  const auto limit = timeLimit(job, began.given, began.running);
  if (!limit) return;
  if (limit->deadline > now) return timeLimits_.set(limit->deadline, job);
  // Any other job is stopped by its nodes, so that they can say why to whichever negotiator asks.
  const bool isLimit =
      limit->hold.code == HoldCode::durationExceeded || limit->hold.code == HoldCode::jobDurationExceeded;
  if (isLimit && atTimeLimitOf(job.ad()) != AtTimeLimit::hold && parts_.dispatcher.started(id)) return;
  hold(job, limit->hold, now);
}

}  // namespace gangway
