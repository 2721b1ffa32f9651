#include "negotiator/policy/backlog.hpp"

#include <utility>

namespace gangway::policy {
namespace {

JobId lastOf(JobRange range) {
  return {range.cluster, range.end() - 1};
}

}  // namespace

Backlog::Lined& Backlog::linedOf(const Account& account) {
  while (lines_.size() <= account.number) lines_.push_back(std::make_unique<Lined>());
  return *lines_[account.number];
}

void Backlog::enterLine(Bucket& bucket) {
  Lined& lined = linedOf(bucket.account());
  lined.line.emplace(bucket.place(), &bucket);
  lined.shortlist.added(bucket.place(), bucket);
}

void Backlog::leaveLine(Bucket& bucket) {
  Lined& lined = linedOf(bucket.account());
  lined.line.erase(bucket.place());
  lined.shortlist.removed(bucket);
}

template <class Change>
void Backlog::update(Bucket& bucket, Change change) {
  Account& account = bucket.account();
  const std::int64_t before = bucket.jobs;
  if (before > 0 && !bucket.aside) leaveLine(bucket);
  change();
  bucket.knownFeatures.reset();
  bucket.predictedAt.reset();
  accounts_->wait(account, bucket.jobs - before, bucket.shape().demand.cpus);
  if (bucket.shape().isVolatile)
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

void Backlog::add(Stretch stretch, const std::shared_ptr<const Profile>& profile) {
  Bucket& bucket = buckets_[profile.get()];
  bucket.profile = profile;
  update(bucket, [&] {
    const JobId last = lastOf(stretch.jobs.range);
    bucket.jobs += stretch.jobs.range.count;
    bucket.stretches.emplace_hint(bucket.stretches.end(), last, std::move(stretch));
    index_.emplace_hint(index_.end(), last, &bucket);
  });
}

void Backlog::remove(JobRange range) {
  if (range.count == 0) return;
  for (auto at = index_.lower_bound(range.front());
       at != index_.end() && at->first.cluster == range.cluster;) {
    Bucket& bucket = *at->second;
    const auto entry = bucket.stretches.find(at->first);
    JobRange& held = entry->second.jobs.range;
    if (held.first >= range.end()) return;
    update(bucket, [&] {
      const ProcId end = held.end();
      bucket.jobs -= std::min(end, range.end()) - std::max(held.first, range.first);
      if (held.first < range.first) {
        Stretch before = entry->second;
        before.jobs.range.count = range.first - held.first;
        index_.emplace(lastOf(before.jobs.range), &bucket);
        bucket.stretches.emplace(lastOf(before.jobs.range), std::move(before));
      }
      if (end > range.end()) {
        held = {range.cluster, range.end(), end - range.end()};
      } else {
        bucket.stretches.erase(entry);
        at = index_.erase(at);
      }
    });
  }
}

std::vector<Stretch> Backlog::takeAll() {
  std::vector<Stretch> all;
  all.reserve(index_.size());
  for (const auto& [last, bucket] : index_) all.push_back(bucket->stretches.at(last));
  for (const Stretch& stretch : all) remove(stretch.jobs.range);
  return all;
}

std::vector<Stretch> Backlog::take(ClusterId cluster) {
  std::vector<Stretch> all;
  for (auto at = index_.lower_bound({cluster, 0}); at != index_.end() && at->first.cluster == cluster; ++at)
    all.push_back(at->second->stretches.at(at->first));
  for (const Stretch& stretch : all) remove(stretch.jobs.range);
  return all;
}

const Stretch* Backlog::stretchOf(JobId job) const {
  const auto at = index_.lower_bound(job);
  if (at == index_.end()) return nullptr;
  const Stretch& stretch = at->second->stretches.at(at->first);
  return stretch.jobs.range.front() <= job ? &stretch : nullptr;
}

std::vector<CostlyCluster> Backlog::tooCostly() const {
  std::vector<CostlyCluster> found;
  for (const auto& [last, bucket] : index_) {
    if (!found.empty() && found.back().cluster == last.cluster) continue;
    if (const TooCostly* cost = bucket->shape().tooCostly()) found.push_back({last.cluster, *cost});
  }
  return found;
}

Bucket* Backlog::bucketOf(JobId job) const {
  return stretchOf(job) == nullptr ? nullptr : index_.lower_bound(job)->second;
}

const Line& Backlog::line(const Account& account) const {
  static const Line none;
  return account.number < lines_.size() ? lines_[account.number]->line : none;
}

std::vector<Glance>& Backlog::shortlist(const Account& account, std::size_t depth) {
  Lined& lined = linedOf(account);
  return lined.shortlist.first(lined.line, depth);
}

}  // namespace gangway::policy
