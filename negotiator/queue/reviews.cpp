// The part of LifeCycle that evaluates jobs' own expressions row by row: periodic rules and deferral times.
// It works in slices, so that no cluster keeps the negotiator from its leases, and holds those that cost too
// much.
#include <algorithm>
#include <optional>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/budget.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/life_cycle.hpp"

namespace gangway {
namespace {

// A thousand jobs with an ordinary expression.
constexpr std::size_t reviewSliceWork = 75'000;
// Besides its steps, for making a job's ad and for a review's own bookkeeping.
constexpr std::size_t workOfRow = 50;
// A review is followed by a pause of at least 1 ms for this much of its work.
constexpr std::size_t workPerMillisecondOfPause = 10'000;

// Periodic expressions are evaluated often while a state is young, and seldom once it is old.
Duration reviewPause(Duration age, std::size_t work) {
  using std::chrono::seconds;
  return std::max<Duration>(std::clamp<Duration>(age / 10, seconds(1), seconds(60)),
                            std::chrono::milliseconds(work / workPerMillisecondOfPause));
}

// What a running job has used so far counts in its periodic expressions. Frozen time does not, even in
// such an expression as "time() - JobCurrentStartDate > 3600".
void addRunningUsage(classad::Ad& ad, const Attempt& attempt, const AttemptUsage& used) {
  showLiveUsage(ad, attempt, used);
  ad.set(attr::remoteWallClockTime, attr::remoteWallClockTime.of(ad) + inSeconds(used.wallTime));
  // An earlier attempt's peaks must not hold this one.
  ad.set(attr::memoryUsage, used.measured.peakMemory.count);
  ad.set(attr::residentSetSize, used.measured.peakMemory.count * 1024);
  ad.set(attr::imageSize, used.measured.peakMemory.count * 1024);
  ad.set(attr::diskUsage, used.measured.peakDiskKib);
  const auto frozenSeconds = std::chrono::ceil<std::chrono::seconds>(used.frozenTime).count();
  for (const attr::Name date : {attr::jobStartDate, attr::jobCurrentStartDate, attr::enteredCurrentStatus})
    ad.set(date, ad.get(date).integer().value_or(0) + frozenSeconds);
}

}  // namespace

void LifeCycle::queueReviews(Review::Kind kind, std::vector<Span> due) {
  for (Span& jobs : due) {
    const std::string& owner = parts_.table.clusters().at(jobs.range.cluster).owner;
    const ProcId first = jobs.range.first;
    reviewsDue_.push(owner, {kind, std::move(jobs), first});
  }
}

void LifeCycle::reviewSlice(Time now) {
  reviewedAt_ = now;
  for (const classad::WorkMeter slice; !reviewsDue_.empty() && slice.work() < reviewSliceWork;) {
    auto [owner, review] = reviewsDue_.pop();
    const JobRange range = review.jobs.range;
    const classad::WorkMeter meter;
    classad::WorkMeter::add(workOfRow);
    // Since the review began, its jobs may have gone their own ways.
    const auto next = parts_.table.from({range.cluster, review.next});
    if (!next || next->range.cluster != range.cluster || next->range.first >= range.end()) {
      review.next = range.end();
    } else if (next->state != review.jobs.state) {
      review.next = next->range.end();
    } else {
      const ProcId first = next->range.first;
      const Span jobs = next->part(first, std::min(next->range.end(), range.end()) - first);
      review.next = review.kind == Review::Kind::deferral ? reviewDeferrals(jobs, now)
                                                          : reviewPeriodically(jobs, review, now);
    }
    review.work += meter.work();
    if (review.next < range.end()) {
      reviewsDue_.push(owner, std::move(review));
    } else if (review.need && review.need->repeatedly) {
      reviews_.set(now + reviewPause(now - review.jobs.state->entered, review.work), review.jobs);
    }
  }
}

template <class ValueOf, class Use>
ProcId LifeCycle::forRunsInSlice(const Span& jobs, bool byRow, Time now, ValueOf valueOf, Use use) {
  const ProcId end = jobs.range.end();
  ProcId first = jobs.range.first;
  ProcId proc = first;
  // That of the jobs from `first` up to `proc`.
  decltype(valueOf(classad::Ad())) value{};
  std::optional<TooCostly> cost;
  for (const classad::WorkMeter meter; proc < end && meter.work() < reviewSliceWork;) {
    classad::WorkMeter::add(workOfRow);
    decltype(value) next{};
    cost = allowances_.run(jobs.range.cluster, stepsPerJob, now, [&] { next = valueOf(jobs.ad(proc)); });
    if (cost) break;
    if (proc > first && value != next) {
      use(jobs.part(first, proc - first), value);
      first = proc;
    }
    std::swap(value, next);
    proc = byRow ? proc + 1 : end;
  }
  if (proc > first) use(jobs.part(first, proc - first), value);
  if (!cost) return proc;
  holdTooCostly(jobs.part(proc, end - proc), *cost, now);
  return end;
}

ProcId LifeCycle::reviewPeriodically(const Span& jobs, Review& review, Time now) {
  using Action = Ruling::Action;
  const JobState& state = *jobs.state;
  const JobId id = jobs.range.front();
  if (state.placed && parts_.dispatcher.decided(id)) return jobs.range.end();
  if (state.placed && !parts_.dispatcher.confirmed(id)) {
    reviews_.set(now + std::chrono::seconds(1), jobs);
    return jobs.range.end();
  }
  if (!review.need) {
    PeriodicNeed need;
    const auto analyse = [&] { need = periodicNeed(review.jobs, now); };
    if (const auto cost = allowances_.run(id.cluster, stepsPerJob, now, analyse)) {
      holdTooCostly(jobs, *cost, now);
      return jobs.range.end();
    }
    review.need = need;
  }
  if (!review.need->any) return review.jobs.range.end();
  return forRunsInSlice(
      jobs, review.need->byRow, now,
      [&](classad::Ad ad) {
        if (const auto used = state.placed ? parts_.dispatcher.usage(id, now) : std::nullopt)
          addRunningUsage(ad, *state.attempt, *used);
        return rulePeriodically(ad, state.status, now);
      },
      [&](const Span& run, const Ruling& ruling) {
        if (ruling.action == Action::hold) hold(run, ruling.why, now);
        if (ruling.action == Action::release) release(run, ruling.why.reason, now);
        if (ruling.action == Action::remove) remove(run, ruling.why.reason, now);
        if (ruling.action == Action::requeue) evict(run, {id, killGrace_, ruling.why.reason}, now);
      });
}

ProcId LifeCycle::reviewDeferrals(const Span& jobs, Time now) {
  bool byRow = false;
  const auto analyse = [&] { byRow = jobInputsOf(attr::deferralTime, jobs, jobs.ad()).onRow; };
  if (const auto cost = allowances_.run(jobs.range.cluster, stepsPerJob, now, analyse)) {
    holdTooCostly(jobs, *cost, now);
    return jobs.range.end();
  }
  news_ = true;
  return forRunsInSlice(
      jobs, byRow, now,
      [&](const classad::Ad& ad) {
        return std::max(deferralOf(ad, *jobs.state).value_or(Time{}), jobs.state->waitsSince());
      },
      [&](const Span& run, Time due) { eligibility_.deferUntil(run, due, now); });
}

void LifeCycle::holdTooCostly(const Span& jobs, const TooCostly& cost, Time now) {
  hold(jobs, costlyHold(cost), now);
  holdTooCostly(jobs.range.cluster, cost, now);
}

void LifeCycle::holdTooCostly(ClusterId cluster, const TooCostly& cost, Time now) {
  const auto entry = parts_.table.clusters().find(cluster);
  if (entry == parts_.table.clusters().end() || entry->second.counts.idle == 0) return;
  for (const Span& jobs : parts_.table.within(entry->second.all())) {
    if (jobs.state->waits()) hold(jobs, costlyHold(cost), now);
  }
}

void LifeCycle::charge(JobId job, Time now, const std::function<void()>& work) {
  const auto cost = allowances_.run(job.cluster, stepsPerJob, now, work);
  if (!cost) return;
  const auto current = parts_.table.find(job);
  if (current && current->state->status == JobStatus::running) return holdTooCostly(*current, *cost, now);
  holdTooCostly(job.cluster, *cost, now);
}

}  // namespace gangway
