#include "negotiator/queue/kept_jobs.hpp"

#include <algorithm>
#include <iterator>

#include "core/attributes/job.hpp"

namespace gangway {
namespace {

bool mayWantKeeping(const Span& jobs) {
  const std::string_view name = attr::leaveJobInQueue;
  const classad::Expr* expr = jobs.state->changes ? jobs.state->changes->find(name) : nullptr;
  if (expr == nullptr && jobs.cluster->varies(name)) return true;
  if (expr == nullptr) expr = jobs.cluster->common->find(name);
  return expr != nullptr && (expr->literal() == nullptr || expr->literal()->isTrue());
}

}  // namespace

void KeptJobs::restore(const Span& jobs) {
  spans_.emplace(jobs.range.front(), jobs);
  byAge_.emplace(jobs.state->entered, jobs.range.front());
}

void KeptJobs::keep(const Span& jobs) {
  if (jobs.range.count == 0) return;
  restore(jobs);
  touched_.insert(jobs.range.front());
}

void KeptJobs::offer(const Span& jobs) {
  if (mayWantKeeping(jobs)) keep(jobs);
  while (!byAge_.empty()) {
    const Span& oldest = spans_.at(byAge_.begin()->second);
    if (spans_.size() <= mostSpans && !isTooOld(oldest, jobs.state->entered)) break;
    dismiss(oldest.range);
  }
}

std::int64_t KeptJobs::dismiss(JobRange range) {
  std::int64_t count = 0;
  while (const auto next = from(range.front())) {
    const ProcId first = next->range.first;
    if (next->range.cluster != range.cluster || first >= range.end()) break;
    const ProcId end = std::min(range.end(), next->range.end());
    const Span whole = std::move(spans_.extract(std::prev(spans_.upper_bound(next->range.front()))).mapped());
    byAge_.erase({whole.state->entered, whole.range.front()});
    touched_.insert(whole.range.front());
    Time& last = dismissed_[range.cluster];
    last = std::max(last, whole.state->entered);
    keep(whole.part(whole.range.first, first - whole.range.first));
    keep(whole.part(end, whole.range.end() - end));
    count += end - first;
  }
  return count;
}

std::optional<Span> KeptJobs::from(JobId job) const {
  const auto next = spans_.upper_bound(job);
  if (next != spans_.begin()) {
    const Span& before = std::prev(next)->second;
    if (before.range.cluster == job.cluster && job.proc < before.range.end())
      return before.part(job.proc, before.range.end() - job.proc);
  }
  return next == spans_.end() ? std::nullopt : std::optional(next->second);
}

void KeptJobs::takeChanges(Changes& changes) {
  for (const JobId first : std::exchange(touched_, {})) {
    if (const auto found = spans_.find(first); found != spans_.end()) {
      changes.spans.push_back(found->second);
    } else {
      changes.erased.push_back(first);
    }
  }
  changes.dismissed = std::exchange(dismissed_, {});
}

}  // namespace gangway
