#include "negotiator/policy/backlog.hpp"

#include <algorithm>
#include <utility>

#include "core/classad/budget.hpp"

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
  if (!bucket.parkedAt) {
    own.queue.erase(bucket.place());
    return own.shortlist.removed(bucket);
  }
  const auto [limit, amount] = *std::exchange(bucket.parkedAt, std::nullopt);
  auto& byAmount = own.parked.at(limit);
  UserQueue& line = byAmount.at(amount);
  line.erase(bucket.place());
  if (line.empty()) byAmount.erase(amount);
  if (byAmount.empty()) own.parked.erase(limit);
}

void Backlog::park(Bucket& bucket, const Limit& limit, double amount) {
  if (bucket.aside) return;
  leaveLine(bucket);
  bucket.parkedAt.emplace(&limit, amount);
  backlogOf(bucket.account()).parked[&limit][amount].emplace(bucket.place(), &bucket);
}

void Backlog::unpark(Bucket& bucket) {
  leaveLine(bucket);
  enterLine(bucket);
}

Bucket* Backlog::unparkBefore(const Account& account, const Bucket* next) {
  Bucket* first = nullptr;
  for (const auto& [limit, byAmount] : backlogOf(account).parked) {
    if (limit->isFull()) continue;
    for (const auto& [amount, line] : byAmount) {
      if (next == nullptr || line.begin()->first < next->place()) next = first = line.begin()->second;
    }
  }
  if (first != nullptr) unpark(*first);
  return first;
}

bool Backlog::unparkFitting(const Account& account, std::size_t most) {
  std::vector<Bucket*> fitting;
  for (const auto& [limit, byAmount] : backlogOf(account).parked) {
    const std::size_t before = fitting.size();
    const auto wantsMore = [&] { return fitting.size() - before < most; };
    for (auto line = byAmount.begin();
         line != byAmount.end() && limit->hasRoomFor(line->first) && wantsMore(); ++line) {
      for (auto at = line->second.begin(); at != line->second.end() && wantsMore(); ++at)
        fitting.push_back(at->second);
    }
  }
  for (Bucket* bucket : fitting) unpark(*bucket);
  return !fitting.empty();
}

std::vector<const UserQueue*> Backlog::lines(const Account& account) const {
  std::vector<const UserQueue*> all{&queue(account)};
  if (account.number >= backlogs_.size()) return all;
  for (const auto& [limit, byAmount] : backlogs_[account.number]->parked) {
    for (const auto& [amount, line] : byAmount) all.push_back(&line);
  }
  return all;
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
    if (bucket.aside) backlogOf(account).aside.erase(*bucket.aside);
    buckets_.erase(bucket.profile.get());
  } else if (!bucket.aside) {
    enterLine(bucket);
  }
}

void Backlog::setAside(Bucket& bucket) {
  if (bucket.aside) return;
  leaveLine(bucket);
  std::list<Bucket*>& aside = backlogOf(bucket.account()).aside;
  bucket.aside = aside.insert(aside.end(), &bucket);
}

void Backlog::doubtAside() {
  inDoubt_.clear();
  for (const auto& own : backlogs_) {
    own->doubted = own->aside.size();
    if (own->doubted > 0) inDoubt_.push_back(own.get());
  }
}

bool Backlog::recall(const std::function<bool(Bucket&)>& canRun, std::size_t work) {
  constexpr std::size_t workOfBucket = 10;
  const std::size_t each = work / std::max<std::size_t>(inDoubt_.size(), 1);
  std::erase_if(inDoubt_, [&](UserBacklog* own) {
    own->doubted = std::min(own->doubted, own->aside.size());
    for (const classad::WorkMeter meter; own->doubted > 0 && meter.work() <= each; --own->doubted) {
      classad::WorkMeter::add(workOfBucket);
      Bucket& bucket = *own->aside.front();
      if (canRun(bucket)) {
        own->aside.pop_front();
        bucket.aside.reset();
        enterLine(bucket);
      } else {
        own->aside.splice(own->aside.end(), own->aside, own->aside.begin());
      }
    }
    return own->doubted == 0;
  });
  return inDoubt_.empty();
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

std::vector<ClusterId> Backlog::clusters() const {
  std::vector<ClusterId> all;
  for (auto at = index_.begin(); at != index_.end(); at = index_.lower_bound({all.back(), maxClusterRows}))
    all.push_back(at->first.cluster);
  return all;
}

Bucket* Backlog::bucketFrom(JobId job) const {
  const auto at = index_.lower_bound(job);
  return at != index_.end() && at->first.cluster == job.cluster ? at->second : nullptr;
}

std::vector<WaitingRange> Backlog::take(JobId from, std::size_t most) {
  std::vector<WaitingRange> all;
  for (auto at = index_.lower_bound(from);
       all.size() < most && at != index_.end() && at->first.cluster == from.cluster; ++at)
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
