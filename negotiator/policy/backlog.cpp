#include "negotiator/policy/backlog.hpp"

#include <utility>

namespace gangway::policy {
namespace {

JobId lastOf(JobRange range) {
  return {range.cluster, range.end() - 1};
}

}  // namespace

Backlog::UserBacklog& Backlog::backlogOf(const Account& account) {
  while (backlogs_.size() <= account.number) backlogs_.push_back(std::make_unique<UserBacklog>());
  return *backlogs_[account.number];
}

void Backlog::enterLine(Bucket& bucket) {
  UserBacklog& own = backlogOf(bucket.account());
  own.queue.emplace(bucket.place(), &bucket);
  own.shortlist.added(bucket.place(), bucket);
}

void Backlog::leaveLine(Bucket& bucket) {
  UserBacklog& own = backlogOf(bucket.account());
  own.queue.erase(bucket.place());
  own.shortlist.removed(bucket);
}

template <class Change>
void Backlog::update(Bucket& bucket, Change change) {
  Account& account = bucket.account();
  const std::int64_t before = bucket.jobs;
  if (before > 0 && !bucket.aside) leaveLine(bucket);
  change();
  bucket.knownFeatures.reset();
  bucket.predictedAt.reset();
  accounts_->wait(account, bucket.jobs - before, bucket.autocluster().demand.cpus);
  if (bucket.autocluster().isVolatile)
    volatileBuckets_ = volatileBuckets_ + (before == 0 ? 1 : 0) - (bucket.jobs == 0 ? 1 : 0);
  if (bucket.jobs == 0) {
    if (bucket.aside) aside_.erase(&bucket);
    buckets_.erase(bucket.profile.get());
  } else if (!bucket.aside) {
    enterLine(bucket);
  }
}

void Backlog::setAside(Bucket& bucket) {
  if (std::exchange(bucket.aside, true)) return;
  leaveLine(bucket);
  aside_.insert(&bucket);
}

void Backlog::recall(const std::function<bool(Bucket&)>& canRun) {
  std::erase_if(aside_, [&](Bucket* bucket) {
    bucket->aside = !canRun(*bucket);
    if (!bucket->aside) enterLine(*bucket);
    return !bucket->aside;
  });
}

void Backlog::add(WaitingRange waitingRange, const std::shared_ptr<const Profile>& profile) {
  Bucket& bucket = buckets_[profile.get()];
  bucket.profile = profile;
  update(bucket, [&] {
    const JobId last = lastOf(waitingRange.jobs.range);
    bucket.jobs += waitingRange.jobs.range.count;
    bucket.waitingRanges.emplace_hint(bucket.waitingRanges.end(), last, std::move(waitingRange));
    index_.emplace_hint(index_.end(), last, &bucket);
  });
}

void Backlog::remove(JobRange range) {
  if (range.count == 0) return;
  for (auto at = index_.lower_bound(range.front());
       at != index_.end() && at->first.cluster == range.cluster;) {
    Bucket& bucket = *at->second;
    const auto entry = bucket.waitingRanges.find(at->first);
    JobRange& held = entry->second.jobs.range;
    if (held.first >= range.end()) return;
    update(bucket, [&] {
      const ProcId end = held.end();
      bucket.jobs -= std::min(end, range.end()) - std::max(held.first, range.first);
      if (held.first < range.first) {
        WaitingRange before = entry->second;
        before.jobs.range.count = range.first - held.first;
        index_.emplace(lastOf(before.jobs.range), &bucket);
        bucket.waitingRanges.emplace(lastOf(before.jobs.range), std::move(before));
      }
      if (end > range.end()) {
        held = {range.cluster, range.end(), end - range.end()};
      } else {
        bucket.waitingRanges.erase(entry);
        at = index_.erase(at);
      }
    });
  }
}

std::vector<WaitingRange> Backlog::takeAll() {
  std::vector<WaitingRange> all;
  all.reserve(index_.size());
  for (const auto& [last, bucket] : index_) all.push_back(bucket->waitingRanges.at(last));
  for (const WaitingRange& waitingRange : all) remove(waitingRange.jobs.range);
  return all;
}

std::vector<WaitingRange> Backlog::take(ClusterId cluster) {
  std::vector<WaitingRange> all;
  for (auto at = index_.lower_bound({cluster, 0}); at != index_.end() && at->first.cluster == cluster; ++at)
    all.push_back(at->second->waitingRanges.at(at->first));
  for (const WaitingRange& waitingRange : all) remove(waitingRange.jobs.range);
  return all;
}

const WaitingRange* Backlog::waitingRangeOf(JobId job) const {
  const auto at = index_.lower_bound(job);
  if (at == index_.end()) return nullptr;
  const WaitingRange& waitingRange = at->second->waitingRanges.at(at->first);
  return waitingRange.jobs.range.front() <= job ? &waitingRange : nullptr;
}

std::vector<CostlyCluster> Backlog::tooCostly() const {
  std::vector<CostlyCluster> found;
  for (const auto& [last, bucket] : index_) {
    if (!found.empty() && found.back().cluster == last.cluster) continue;
    if (const TooCostly* cost = bucket->autocluster().tooCostly()) found.push_back({last.cluster, *cost});
  }
  return found;
}

Bucket* Backlog::bucketOf(JobId job) const {
  return waitingRangeOf(job) == nullptr ? nullptr : index_.lower_bound(job)->second;
}

const UserQueue& Backlog::queue(const Account& account) const {
  static const UserQueue none;
  return account.number < backlogs_.size() ? backlogs_[account.number]->queue : none;
}

std::vector<BackfillCandidate>& Backlog::shortlist(const Account& account, std::size_t depth) {
  UserBacklog& own = backlogOf(account);
  return own.shortlist.first(own.queue, depth);
}

}  // namespace gangway::policy
