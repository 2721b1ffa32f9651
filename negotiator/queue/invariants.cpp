// What must hold between any two calls of the queue. These look at everything, so only the simulation and the
// tests run them. The daemon makes the checks that cost nothing, where each change is made.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/attributes/job.hpp"
#include "core/model/local_universe.hpp"
#include "core/os/invariant.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {
namespace {

void ensureOf(JobId job, bool holds, const char* what, int line = __builtin_LINE()) {
  if (!holds) invariantBroken(fmt::format("{} (job {})", what, job.text()), __FILE__, line);
}

bool sameCounts(const JobCounts& a, const JobCounts& b) {
  return std::tie(a.idle, a.running, a.held, a.removing) == std::tie(b.idle, b.running, b.held, b.removing);
}

// No CPU and no GPU is in two slots.
class SlotOwners {
 public:
  void add(JobId job, const Placement& placement) {
    for (const Slot& slot : placement) {
      for (const std::uint32_t cpu : slot.cpus)
        ensureOf(job, cpus_.emplace(slot.node, cpu).second, "a CPU is in one slot");
      for (const std::uint32_t gpu : slot.gpus)
        ensureOf(job, gpus_.emplace(slot.node, gpu).second, "a GPU is in one slot");
    }
  }

 private:
  std::set<std::pair<std::string_view, std::uint32_t>> cpus_;
  std::set<std::pair<std::string_view, std::uint32_t>> gpus_;
};

}  // namespace

void JobTable::checkInvariants() const {
  std::map<ClusterId, JobCounts> byCluster;
  JobId free;
  std::set<JobId> placed;
  for (const auto& [first, jobs] : spans_) {
    const JobState& state = *jobs.state;
    ensureOf(first, first == jobs.range.front() && first >= free, "spans are in order, and do not overlap");
    ensureOf(first, jobs.range.count > 0 && jobs.range.end() <= jobs.cluster->jobs(),
             "a span lies in its cluster");
    ensureOf(first, !state.ended(), "a job that has ended has left the table");
    ensureOf(first, !state.attempt || jobs.range.count == 1, "an attempt is of one job");
    ensureOf(first, state.placed || state.status != JobStatus::running, "a running job is placed");
    if (state.placed) placed.insert(first);
    free = {first.cluster, jobs.range.end()};
    byCluster[first.cluster].*counterOf(state.status) += jobs.range.count;
  }
  ensure(placed == placed_, "the table knows the jobs that are placed");
  ensure(byCluster.size() == clusters_.size(), "the table knows the clusters that have a span");
  std::map<std::string_view, Owned> byOwner;
  JobCounts all;
  for (const auto& [id, entry] : clusters_) {
    ensureOf({id}, sameCounts(entry.counts, byCluster[id]), "a cluster's counts are those of its spans");
    ++byOwner[entry.owner].clusters;
    byOwner[entry.owner].counts += entry.counts;
    all += entry.counts;
  }
  ensure(sameCounts(all, counts_) && byOwner.size() == owners_.size(),
         "the totals are those of the clusters");
  for (const auto& [owner, owned] : owners_) {
    ensure(owned.clusters == byOwner[owner].clusters && sameCounts(owned.counts, byOwner[owner].counts),
           "a user's counts are those of their clusters");
  }
}

void Eligibility::checkInvariants() const {
  for (const auto& [cluster, window] : windows_) {
    Window counted;
    for (const Span& jobs : table_.within({cluster, 0, window.frontier}))
      counted.add(*jobs.state, jobs.range.count);
    ensureOf({cluster}, counted.queued == window.queued && counted.unplaced == window.unplaced,
             "the jobs that have been let through are counted");
  }
}

bool Dispatcher::tracks(AttemptId attempt) const {
  const auto run = runs_.find(attempt.job);
  return run != runs_.end() && run->second.id == attempt;
}

void Dispatcher::checkInvariants() const {
  ensure(ended_.empty(), "each end has been given to the life cycle");
  std::size_t reports = 0;
  for (const auto& [job, run] : runs_) {
    ensureOf(job, std::ranges::any_of(run.reports, [](const auto& entry) { return !entry.second.over(); }),
             "an attempt that is over on all its nodes has ended");
    for (const auto& [node, report] : run.reports) {
      ensureOf(job, nodeTable_.nodes().contains(node) || isLocal(*run.job.cluster),
               "an attempt's nodes are known");
      ensureOf(job, jobsOn_.contains(node) && jobsOn_.at(node).contains(job), "a node lists its attempts");
    }
    reports += run.reports.size();
  }
  for (const auto& [node, jobs] : jobsOn_) reports -= jobs.size();
  ensure(reports == 0, "a node lists only its attempts");
}

void Queue::checkInvariants(Time now) const {
  table_.checkInvariants();
  dispatcher_.checkInvariants();
  lifeCycle_.eligibility().checkInvariants();

  std::set<JobId> matched;
  for (const ExpectedEnd& end : policy_.expectedEnds(SIZE_MAX)) matched.insert(end.job);
  const std::vector<JobRange> offered = policy_.waiting();
  for (const JobRange range : offered) {
    std::uint32_t waiting = 0;
    for (const Span& jobs : table_.within(range)) waiting += jobs.state->waits() ? jobs.range.count : 0;
    ensureOf(range.front(), waiting == range.count, "the policy has only jobs that wait");
  }
  const auto isOffered = [&offered](JobId job) {
    const auto next = std::ranges::upper_bound(offered, job, {}, &JobRange::front);
    return next != offered.begin() && std::prev(next)->cluster == job.cluster &&
           job.proc < std::prev(next)->end();
  };

  SlotOwners slots;
  std::size_t placed = 0;
  for (auto jobs = table_.from({}); jobs; jobs = table_.from({jobs->range.cluster, jobs->range.end()})) {
    const JobId id = jobs->range.front();
    const JobState& state = *jobs->state;
    if (state.placed) {
      ++placed;
      ensureOf(id, dispatcher_.tracks({id, state.attempt->number}), "the dispatcher has each placed job");
      const bool charged = matched.erase(id) > 0;
      ensureOf(id, charged || isLocal(*jobs->cluster) || state.attempt->freed || state.attempt->undelivered,
               "the policy has each slot that is taken");
      slots.add(id, state.attempt->placement);
    } else if (state.waits() && !mayHave(*jobs, attr::deferralTime)) {
      // A deferral_time is evaluated a moment after the job begins to wait.
      for (const ProcId proc : {jobs->range.first, jobs->range.end() - 1}) {
        ensureOf({id.cluster, proc},
                 isOffered({id.cluster, proc}) || !whyKeptBack(jobs->part(proc), now).empty(),
                 "a job that waits is with the policy, or has a reason not to be");
      }
    }
  }
  ensure(placed == dispatcher_.attempts(), "the dispatcher has only placed jobs");
  for (const JobId job : matched)
    ensureOf(job, sharing_.isPending(job), "the policy holds slots only for a match");
}

}  // namespace gangway
