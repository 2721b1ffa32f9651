#include "negotiator/queue/local_starts.hpp"

#include <algorithm>

#include "core/attributes/job_record.hpp"
#include "core/model/local_universe.hpp"

namespace gangway {

LocalStarts::LocalStarts(const JobTable& table, const DagNodes& dags, const Eligibility& eligibility)
    : table_(table), dags_(dags), eligibility_(eligibility) {
  for (const auto& [id, entry] : table_.clusters()) {
    if (!isLocal(*entry.cluster)) continue;
    for (const Span& job : table_.within(entry.all())) count(job);
  }
}

LocalStarts::Key LocalStarts::keyOf(const Cluster& cluster) const {
  return {attr::owner.of(*cluster.common), cluster.origin.agent,
          runsDag(cluster) ? dags_.depthOf(cluster) : -1};
}

void LocalStarts::offer(const Span& jobs) {
  const Key key = keyOf(*jobs.cluster);
  lines_[key].waiting.push_back(jobs);
  stirred_.insert(key);
}

void LocalStarts::observe(const Transition& transition) {
  if (isLocal(*transition.jobs.cluster)) count(transition.jobs);
}

void LocalStarts::count(const Span& job) {
  const JobId id = job.range.front();
  if (job.state->placed && !running_.contains(id)) {
    ++lines_[running_[id] = keyOf(*job.cluster)].running;
  } else if (const auto ended = job.state->placed ? running_.end() : running_.find(id);
             ended != running_.end()) {
    --lines_.at(ended->second).running;
    stirred_.insert(ended->second);
    running_.erase(ended);
  }
}

std::optional<Span> LocalStarts::takeNext() {
  while (!stirred_.empty()) {
    const Key key = *stirred_.begin();
    Line& line = lines_[key];
    if (line.waiting.empty() || line.running >= mostRunning) {
      if (line.waiting.empty() && line.running == 0) lines_.erase(key);
      stirred_.erase(key);
      continue;
    }
    Span& offered = line.waiting.front();
    const JobRange range = offered.range;
    const auto next = range.count > 0 ? table_.from(range.front()) : std::nullopt;
    // They are offered again when their host returns.
    if (!next || next->range.cluster != range.cluster || next->range.first >= range.end() ||
        eligibility_.lacksItsHost(*offered.cluster)) {
      line.waiting.pop_front();
      continue;
    }
    const bool current = next->state == offered.state;
    const ProcId rest = current ? next->range.first + 1 : std::min(next->range.end(), range.end());
    offered = offered.part(rest, range.end() - rest);
    if (current) return next->part(next->range.first);
  }
  return std::nullopt;
}

}  // namespace gangway
