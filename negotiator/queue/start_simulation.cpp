#include "negotiator/queue/start_simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "core/classad/budget.hpp"
#include "core/model/local_universe.hpp"
#include "core/text/node_list.hpp"
#include "negotiator/policy/image.hpp"

namespace gangway {
namespace {

using Outcome = StartEstimate::Outcome;

// What one user's expressions may take of a pass (classad::WorkMeter).
constexpr std::size_t startSimulationSliceWork = 1'000'000;
// Waiting jobs are read so many at a time, between which the rehearsal may give up.
constexpr std::uint32_t rowsReadAtOnce = 4096;
constexpr Duration startSimulationHorizon = std::chrono::days(365);

// A copy of the policy, on a clock of its own.
class PlayedPool {
 public:
  PlayedPool(const gangway::policy::Image& image, Time now)
      : policy(image, startSimulationSliceWork, now), now_(now), lastEvent_(now) {}

  Time now() const { return now_; }

  void adopt(const Span& job) {
    const JobId id = job.range.front();
    const JobState& state = *job.state;
    const Jobs jobs{job.cluster, job.range, state.changes};
    known_[id] = jobs;
    policy.adopt(jobs, state.attempt->placement, state.attempt->matched, now_);
    run(id, state.attempt->placement);
    if (state.stopping()) stop(id, policy.config().killGrace, state.status == JobStatus::idle);
  }

  void enqueue(const Jobs& jobs, Time since) {
    known_[jobs.range.front()] = jobs;
    policy.enqueue(jobs, now_, since);
  }

  Decisions pass() {
    Decisions decisions = policy.pass(now_);
    for (const Match& match : decisions.matches) run(match.job, match.placement);
    for (const Eviction& eviction : decisions.evictions) stop(eviction.job, eviction.grace, true);
    for (const CostlyCluster& costly : decisions.tooCostly)
      policy.dequeue({costly.cluster, 0, maxClusterRows});
    nextPass_ = decisions.nextPass;
    // Expressions that read the time ask for a pass each second. Those thin out while nothing happens.
    constexpr int thinning = 16;
    if (nextPass_ > now_ && nextPass_ <= now_ + std::chrono::seconds(1))
      *nextPass_ += (now_ - lastEvent_) / thinning;
    return decisions;
  }

  // Moves to the next end, to the next pass that is due, or to `wake`. False if there is none.
  bool advance(std::optional<Time> wake) {
    const auto next =
        earliest({wake, nextPass_, ends_.empty() ? std::nullopt : std::optional(ends_.begin()->first)});
    if (!next) return false;
    now_ = std::max(now_, *next);
    cause_ = Basis::limit;
    while (!ends_.empty() && ends_.begin()->first <= now_) end(ends_.extract(ends_.begin()).value().second);
    return true;
  }

  // The least sure of the ends that led to those slots being free now.
  Basis basisOf(const Placement& placement) const {
    Basis basis = cause_;
    for (const Slot& slot : placement) {
      if (const auto freed = freedBy_.find(slot.node); freed != freedBy_.end())
        basis = std::max(basis, freed->second);
    }
    return basis;
  }

  Policy policy;

 private:
  struct Stay {
    Time end;
    Basis basis = Basis::none;
    std::set<std::string> nodes;
    bool requeued = false;
  };

  void run(JobId job, const Placement& placement) {
    const ExpectedEnd expected = policy.expectedEnd(job);
    Stay stay{expected.end, std::max(expected.basis, basisOf(placement))};
    for (const Slot& slot : placement) stay.nodes.insert(slot.node);
    ends_.emplace(stay.end, job);
    stays_[job] = std::move(stay);
    lastEvent_ = now_;
  }

  void stop(JobId job, Duration grace, bool requeued) {
    Stay& stay = stays_.at(job);
    ends_.erase({stay.end, job});
    stay.end = now_ + grace;
    stay.basis = cause_;
    stay.requeued = requeued;
    ends_.emplace(stay.end, job);
  }

  void end(JobId job) {
    const Stay stay = std::move(stays_.extract(job).mapped());
    // An end that was only expected teaches no run time.
    policy.finished(job, false, now_);
    for (const std::string& node : stay.nodes) freedBy_[node] = std::max(freedBy_[node], stay.basis);
    cause_ = std::max(cause_, stay.basis);
    lastEvent_ = now_;
    if (!stay.requeued) return;
    Jobs again = std::prev(known_.upper_bound(job))->second;
    again.range = JobRange::of(job);
    policy.enqueue(again, now_);
  }

  Time now_;
  Time lastEvent_;
  std::optional<Time> nextPass_;
  // By their first jobs.
  std::map<JobId, Jobs> known_;
  std::map<JobId, Stay> stays_;
  std::set<std::pair<Time, JobId>> ends_;
  std::map<std::string, Basis> freedBy_;
  // What the ends at this moment rest on.
  Basis cause_ = Basis::limit;
};

bool enqueueAll(PlayedPool& pool, const policy::Image& image, const std::function<bool()>& isOver) {
  for (const auto& [jobs, since] : image.waiting) {
    for (ProcId first = jobs.range.first; first < jobs.range.end(); first += rowsReadAtOnce) {
      if (isOver()) return false;
      const JobRange rows{jobs.range.cluster, first, std::min(rowsReadAtOnce, jobs.range.end() - first)};
      pool.enqueue({jobs.cluster, rows, jobs.changes}, since);
    }
  }
  return true;
}

StartEstimate unknownStart(std::string summary, std::optional<Time> notBefore = std::nullopt) {
  return {.notBefore = notBefore, .summary = std::move(summary)};
}

StartEstimate tooLargeToPlay() {
  return unknownStart("has no estimate, as the queue is too large to work one out quickly");
}

std::string_view wordsOfBasis(Basis basis) {
  if (basis == Basis::limit) return "by declared limits and set times";
  if (basis == Basis::history) return "by earlier runs of the jobs before it";
  return "a rough guess, as a job before it declares no limit and no earlier run tells its length";
}

StartEstimate startOn(const Placement& placement, const PlayedPool& pool, Time asked) {
  StartEstimate estimate{.outcome = pool.now() > asked ? Outcome::later : Outcome::now,
                         .start = pool.now(),
                         .basis = pool.basisOf(placement)};
  for (const Slot& slot : placement) estimate.nodes.push_back(slot.node);
  std::ranges::sort(estimate.nodes, nodeNameLess);
  estimate.nodes.erase(std::unique(estimate.nodes.begin(), estimate.nodes.end()), estimate.nodes.end());
  estimate.summary =
      estimate.outcome == Outcome::now
          ? fmt::format("would start now, on {:.200}", foldNodeList(estimate.nodes))
          : fmt::format("would start in about {}, at {} ({}), unless jobs that are submitted later go first",
                        formatDuration(pool.now() - asked), formatTime(pool.now()),
                        wordsOfBasis(estimate.basis));
  return estimate;
}

// For a job that no amount of playing forward will start. `warned` says that its admission found as much.
std::optional<StartEstimate> hopelessStart(const PlayedPool& pool, JobId job, bool warned) {
  const auto why = pool.policy.explain(job, pool.now());
  if (!why) return unknownStart("would be held, as its expressions are too costly");
  if (why->cause == Explanation::Cause::impossible && warned)
    return StartEstimate{.outcome = Outcome::never,
                         .summary = "would not start: this pool cannot run it as it is"};
  if (why->cause == Explanation::Cause::unavailable && !why->notBefore)
    return unknownStart("has no estimate, as it " + why->summary);
  return std::nullopt;
}

StartEstimate playUntilStart(PlayedPool& pool, const Jobs& job, bool warned,
                             const std::function<bool()>& isOver) {
  const Time asked = pool.now();
  const JobId id = job.range.front();
  std::optional<Time> due;
  {
    const classad::Budget budget(stepsPerJob);
    due = deferralOf(job.cluster->ad(id.proc), {.entered = asked}).value_or(asked);
  }
  do {
    const bool arrives = due && *due <= pool.now();
    if (arrives) {
      pool.enqueue(job, pool.now());
      due.reset();
    }
    const Decisions decisions = pool.pass();
    if (const auto own = std::ranges::find(decisions.matches, id, &Match::job);
        own != decisions.matches.end())
      return startOn(own->placement, pool, asked);
    if (auto hopeless = arrives ? hopelessStart(pool, id, warned) : std::nullopt) return *std::move(hopeless);
    if (isOver() && pool.now() == asked) return tooLargeToPlay();
    if (isOver()) {
      return unknownStart(
          fmt::format("is not expected to start within {}; too many jobs are ahead of it to look further",
                      formatDuration(pool.now() - asked)),
          pool.now());
    }
  } while (pool.advance(due) && pool.now() < asked + startSimulationHorizon);
  const auto why = pool.policy.explain(id, pool.now());
  return unknownStart("is not expected to start within a year" + (why ? ", as it " + why->summary : ""));
}

}  // namespace

StartSimulation::StartSimulation(const Queue& queue, Time now) : now_(now), counters_(queue.counters()) {
  const JobTable& table = queue.jobs();
  if (table.spans() > mostRecords) return;
  placed_ = table.placed();
  std::erase_if(placed_, [](const Span& job) { return isLocal(*job.cluster); });
  image_ = queue.policy().image(mostRecords, now);
}

StartEstimate StartSimulation::estimate(Cluster cluster, const Caller& caller,
                                        const std::function<bool()>& isOver) const {
  if (!image_) return tooLargeToPlay();
  PlayedPool pool(*image_, now_);
  Counters counters = counters_;
  cluster.id = {};
  Intake::Accepted accepted = Intake({}, counters, pool.policy).accept(std::move(cluster), caller, "", now_);
  const ProcId first =
      accepted.onHold.empty() || accepted.onHold.front().first > 0 ? 0 : accepted.onHold.front().end();
  const auto play = [&] {
    if (first == accepted.cluster->jobs()) return unknownStart("would be on hold until it is released");
    if (isLocal(*accepted.cluster)) return unknownStart("would run on its submit host, and wait for no node");
    if (!dependenciesOf(*accepted.cluster).empty())
      return unknownStart(
          "would first wait for other jobs; ask without them for how long it waits afterwards");
    // Eviction takes the youngest first.
    std::vector<Span> placed = placed_;
    std::ranges::stable_sort(placed, {}, [](const Span& job) { return job.state->attempt->matched; });
    for (const Span& job : placed) {
      if (isOver()) return tooLargeToPlay();
      pool.adopt(job);
    }
    if (!enqueueAll(pool, *image_, isOver)) return tooLargeToPlay();
    // The reservations that the job would find.
    pool.pass();
    return playUntilStart(pool, {accepted.cluster, {accepted.cluster->id, first, 1}},
                          !accepted.warnings.empty(), isOver);
  };
  StartEstimate estimate = play();
  estimate.warnings = std::move(accepted.warnings);
  return estimate;
}

}  // namespace gangway
