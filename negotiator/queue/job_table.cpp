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
  touched_.clear();
}

void JobTable::set(const Span& jobs) {
  const JobRange range = jobs.range;
  const auto [place, isNew] = clusters_.try_emplace(range.cluster);
  Entry& entry = place->second;
  if (isNew) {
    entry = {jobs.cluster, attr::owner.of(*jobs.cluster->common)};
    ++owners_[entry.owner].clusters;
  }
  if (const auto found = holdingOrNext(spans_, range.front());
      found != spans_.end() && found->first <= range.front()) {
    const Span old = std::move(found->second);
    spans_.erase(found);
    touched_.insert(old.range.front());
    count(old, -1);
    insert(old.part(old.range.first, range.first - old.range.first));
    insert(old.part(range.end(), old.range.end() - range.end()));
  }
  if (jobs.state->ended()) {
    ended_.push_back(jobs);
    kept_.offer(jobs);
  } else {
    insert(jobs);
  }
  if (entry.counts.total() > 0) return;
  if (--owners_.at(entry.owner).clusters == 0) owners_.erase(entry.owner);
  clusters_.erase(place);
}

void JobTable::revive(JobRange job, const std::shared_ptr<const Cluster>& cluster) {
  kept_.dismiss(job);
  revived_.push_back({job.front(), clusters_.contains(job.cluster) ? nullptr : cluster});
}

void JobTable::insert(const Span& jobs) {
  if (jobs.range.count == 0) return;
  spans_.emplace(jobs.range.front(), jobs);
  touched_.insert(jobs.range.front());
  count(jobs, 1);
}

std::int64_t JobCounts::* JobTable::counterOf(JobStatus status) {
  return status == JobStatus::idle      ? &JobCounts::idle
         : status == JobStatus::running ? &JobCounts::running
         : status == JobStatus::held    ? &JobCounts::held
                                        : &JobCounts::removing;
}

void JobTable::count(const Span& jobs, int sign) {
  const auto counter = counterOf(jobs.state->status);
  const std::int64_t change = sign * std::int64_t{jobs.range.count};
  Entry& entry = clusters_.at(jobs.range.cluster);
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

void JobTable::takeChanges(Changes& changes) {
  for (const JobId first : std::exchange(touched_, {})) {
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
