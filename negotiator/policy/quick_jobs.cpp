#include "negotiator/policy/quick_jobs.hpp"

#include <algorithm>
#include <utility>

namespace gangway::policy {
namespace {

// A job yields to those that cost this many times less, and for that part of its own time.
constexpr int yieldRatio = 4;
// A pass looks at only so many buckets, the cheapest.
constexpr std::size_t maxQuickCandidates = 64;

std::vector<double> sharesByFactor(const State& state) {
  std::vector<double> weights(state.accounts.groups());
  std::vector<double> inverseFactors(weights.size());
  for (const auto& [number, account] : state.accounts.active()) {
    weights[account->group->number] = account->group->weight;
    inverseFactors[account->group->number] += 1 / account->factor;
  }
  double allWeights = 0;
  for (const double weight : weights) allWeights += weight;
  for (std::size_t group = 0; group < weights.size(); ++group) {
    if (weights[group] > 0)
      weights[group] *= static_cast<double>(state.pool.cpusInService()) / allWeights / inverseFactors[group];
  }
  return weights;
}

}  // namespace

Duration toleranceOf(const State& state, Bucket& bucket, Time now) {
  const auto& prediction = state.predict(bucket);
  const bool known = prediction && prediction->source != Prediction::Source::none;
  const Duration own = now - bucket.first().since + (known ? prediction->median : Duration());
  return std::min(own / yieldRatio, longestQuickRun);
}

bool isWide(const State& state, const Bucket& bucket) {
  return bucket.autocluster().demand.cpus >= std::max<std::int64_t>((state.pool.cpusInService() + 3) / 4, 2);
}

bool QuickJobs::admits(const Account& account) {
  if (shares_.empty()) shares_ = sharesByFactor(*state_);
  // The half CPU rules out an account whose share is next to nothing.
  return state_->hasModestBacklog(account) &&
         account.heldByQuickJobs + 0.5 < shares_[account.group->number] / account.factor;
}

std::vector<QuickJobs::Candidate> QuickJobs::gather() {
  const auto order = [](const BackfillCandidate* backfillCandidate) {
    return std::pair(backfillCandidate->prediction->cost, backfillCandidate->place.job);
  };
  std::vector<const BackfillCandidate*> cheapest;
  for (const auto& [number, account] : state_->accounts.active()) {
    const UserQueue& queue = state_->backlog.queue(*account);
    if (queue.empty() || !admits(*account)) continue;
    std::vector<BackfillCandidate>& shortlist = state_->shortlist(*account);
    for (BackfillCandidate& backfillCandidate : shortlist) {
      if (backfillCandidate.place.priority < queue.begin()->first.priority) continue;
      state_->refresh(backfillCandidate, *account, shortlist.size());
      if (!isQuick(backfillCandidate.prediction)) continue;
      if (cheapest.size() == maxQuickCandidates) {
        if (order(cheapest.front()) < order(&backfillCandidate)) continue;
        std::ranges::pop_heap(cheapest, {}, order);
        cheapest.pop_back();
      }
      cheapest.push_back(&backfillCandidate);
      std::ranges::push_heap(cheapest, {}, order);
    }
  }
  std::ranges::sort_heap(cheapest, {}, order);
  std::vector<Candidate> found;
  found.reserve(cheapest.size());
  for (const BackfillCandidate* backfillCandidate : cheapest)
    found.push_back(
        {backfillCandidate->prediction->cost, backfillCandidate->bucket->waitingRanges.rbegin()->first});
  return found;
}

bool QuickJobs::mayPass(Bucket& quick, Bucket& turn) const {
  const Profile& profile = *quick.profile;
  const auto& prediction = state_->predict(quick);
  if (&quick == &turn || quick.passedIn == state_->passes || !prediction ||
      prediction->guess > toleranceOf(*state_, turn, now_) || profile.tier() < turn.profile->tier() ||
      profile.exhausted(state_->pool) != nullptr) {
    return false;
  }
  if (!isWide(*state_, turn) || !state_->isOverdue(turn, now_)) return true;
  // Room that took long to gather is not staked on a guess alone.
  return profile.autocluster->demand.cpus + turn.autocluster().demand.cpus <= state_->pool.freeCpus() ||
         (profile.limit && *profile.limit <= (now_ - turn.first().since) / yieldRatio);
}

Bucket* QuickJobs::toPass(Bucket& turn, std::int64_t cpus) {
  // A job that went ahead would be the next to be evicted.
  if (!state_->isFairShare() || state_->config.scheduling.evict) return nullptr;
  if (candidates_ && candidates_->empty()) return nullptr;
  const Duration tolerance = toleranceOf(*state_, turn, now_);
  if (now_ >= turn.yieldingSince(now_) + tolerance) return nullptr;
  if (!candidates_) candidates_ = gather();
  const auto& own = state_->predict(turn);
  const Duration dearest = (own ? own->cost : tolerance) / yieldRatio;
  for (offered_ = 0; offered_ < candidates_->size() && (*candidates_)[offered_].cost < dearest; ++offered_) {
    Bucket* quick = state_->backlog.bucketOf((*candidates_)[offered_].last);
    if (quick != nullptr && quick->autocluster().demand.cpus <= cpus && admits(quick->account()) &&
        mayPass(*quick, turn)) {
      return quick;
    }
  }
  return nullptr;
}

void QuickJobs::tried(bool started) {
  if (!started) candidates_->erase(candidates_->begin() + static_cast<std::ptrdiff_t>(offered_));
}

}  // namespace gangway::policy
