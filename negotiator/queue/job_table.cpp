#include "negotiator/queue/job_table.hpp"

#include <algorithm>
#include <utility>

#include "core/attributes/job_record.hpp"

namespace gangway {
namespace {

template <class Spans>
auto holdingOrNext(Spans& spans, JobId job) {
  auto next = spans.upper_bound(job);
  if (next == spans.begin()) return next;
  const JobRange& before = std::prev(next)->second.range;
  return before.cluster == job.cluster && job.proc < before.end() ? std::prev(next) : next;
}

}  // namespace

JobTable::JobTable(const std::vector<Span>& stored) {
  for (const Span& span : stored) span.state->ended() ? kept_.restore(span) : set(span);
  touched_ = std::vector<JobId>();
}

void JobTable::set(const Span& jobs) {
  const JobRange range = jobs.range;
  const auto [place, isNew] = clusters_.try_emplace(range.cluster);
  Entry& entry = place->second;
  if (isNew) {
    entry = {jobs.cluster, attr::owner.of(*jobs.cluster->common)};
    ++owners_[entry.owner].clusters;
  }
  auto next = holdingOrNext(spans_, range.front());
  const auto insert = [&](Span span) {
    touched_.push_back(span.range.front());
    next = spans_.emplace_hint(next, touched_.back(), std::move(span));
  };
  if (next != spans_.end() && next->first <= range.front()) {
    const auto found = next++;
    Span& old = found->second;
    touched_.push_back(found->first);
    count(entry, old.state->status, -std::int64_t{range.count});
    if (old.state->placed && !jobs.state->placed) placed_.erase(range.front());
    if (range.end() < old.range.end()) insert(old.part(range.end(), old.range.end() - range.end()));
    old.range.count = range.first - old.range.first;
    if (old.range.count == 0) spans_.erase(found);
  }
  if (jobs.state->placed) placed_.insert(range.front());
  if (!jobs.state->ended() && jobs.state->attempt && jobs.state->attempt->undelivered) {
    undelivered_.insert(range.front());
  } else {
    undelivered_.erase(range.front());
  }
  if (jobs.state->ended()) {
    ended_.push_back(jobs);
    kept_.offer(jobs);
  } else {
    insert(jobs);
    count(entry, jobs.state->status, range.count);
  }
  if (entry.counts.total() > 0) return;
  if (--owners_.at(entry.owner).clusters == 0) owners_.erase(entry.owner);
  clusters_.erase(place);
}

void JobTable::revive(JobRange job, const std::shared_ptr<const Cluster>& cluster) {
  kept_.dismiss(job);
  revived_.push_back({job.front(), clusters_.contains(job.cluster) ? nullptr : cluster});
}

std::int64_t JobCounts::* JobTable::counterOf(JobStatus status) {
  return status == JobStatus::idle      ? &JobCounts::idle
         : status == JobStatus::running ? &JobCounts::running
         : status == JobStatus::held    ? &JobCounts::held
                                        : &JobCounts::removing;
}

void JobTable::count(Entry& entry, JobStatus status, std::int64_t change) {
  const auto counter = counterOf(status);
  entry.counts.*counter += change;
  owners_.at(entry.owner).counts.*counter += change;
  counts_.*counter += change;
}

std::optional<Span> JobTable::from(JobId job) const {
  const auto found = holdingOrNext(spans_, job);
  if (found == spans_.end()) return std::nullopt;
  const Span& span = found->second;
  return found->first < job ? span.part(job.proc, span.range.end() - job.proc) : span;
}

std::optional<Span> JobTable::find(JobId job) const {
  const auto span = from(job);
  if (!span || span->range.front() != job) return std::nullopt;
  return span->part(job.proc);
}

std::vector<Span> JobTable::within(JobRange range) const {
  std::vector<Span> spans;
  const JobId end{range.cluster, range.end()};
  for (auto at = holdingOrNext(spans_, range.front()); at != spans_.end() && at->first < end; ++at) {
    const ProcId first = std::max(range.first, at->second.range.first);
    spans.push_back(at->second.part(first, std::min(range.end(), at->second.range.end()) - first));
  }
  return spans;
}

std::vector<Span> JobTable::placed() const {
  std::vector<Span> jobs;
  jobs.reserve(placed_.size());
  for (const JobId job : placed_) jobs.push_back(spans_.at(job));
  return jobs;
}

void JobTable::takeChanges(Changes& changes) {
  std::vector<JobId> touched = std::exchange(touched_, {});
  std::ranges::sort(touched);
  touched.erase(std::ranges::unique(touched).begin(), touched.end());
  for (const JobId first : touched) {
    if (const auto found = spans_.find(first); found != spans_.end()) {
      changes.spans.push_back(found->second);
    } else {
      changes.erased.push_back(first);
    }
  }
  changes.ended = std::exchange(ended_, {});
  changes.revived = std::exchange(revived_, {});
  kept_.takeChanges(changes);
}

}  // namespace gangway
