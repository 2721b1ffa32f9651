#include "negotiator/policy/backfill.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace gangway::policy {
namespace {

// Thousands of jobs may be waiting for a hole that has just been filled. After this many have failed, the
// rest are weighed again together.
constexpr std::size_t failuresBeforeThinning = 16;

std::vector<double> fairLoadsOf(const Accounts& accounts) {
  std::vector<double> held(accounts.groups());
  std::vector<double> weights(held.size());
  for (const auto& entry : accounts.active()) {
    held[entry.second->group->number] += entry.second->held + 0.5;
    weights[entry.second->group->number] += 1 / entry.second->priority();
  }
  for (std::size_t group = 0; group < held.size(); ++group) held[group] /= std::max(weights[group], 1e-300);
  return held;
}

bool isWithin(const BackfillCandidate& candidate, const RoomBound& room) {
  if (candidate.onlyNode != nullptr && candidate.cpus > candidate.onlyNode->free.cpus) return false;
  return candidate.cpus <= room.cpus && candidate.slotCpus <= room.largest.cpus &&
         candidate.slotMemory <= room.largest.memory;
}

}  // namespace

Backfill::Backfill(State& state, FreeBounds& bounds, QuickJobs& quickJobs, Time now)
    : state_(&state),
      bounds_(&bounds),
      quickJobs_(&quickJobs),
      now_(now),
      depth_(state.shortlistDepth()),
      fairLoads_(fairLoadsOf(state.accounts)),
      turns_(state.accounts),
      thinAfter_(failuresBeforeThinning) {
  for (const auto& [number, account] : state.accounts.active()) {
    if (account->waiting == 0) continue;
    std::vector<Filler> heap;
    std::vector<BackfillCandidate>& shortlist = state.shortlist(*account);
    for (BackfillCandidate& candidate : shortlist) {
      if (!isWithin(candidate, bounds.all().inside)) continue;
      state.refresh(candidate, *account, shortlist.size());
      if (mayFit(candidate)) heap.push_back(fillerOf(candidate));
    }
    if (heap.empty()) continue;
    std::ranges::make_heap(heap, std::greater{}, &Filler::order);
    fillers_.emplace_hint(fillers_.end(), number, std::move(heap));
    takeTurn(*account);
  }
}

bool Backfill::mayFit(const BackfillCandidate& candidate) const {
  return isWithin(candidate, bounds_->all().forJob(outlookOf(candidate.limit, candidate.prediction, now_)));
}

Backfill::Filler Backfill::fillerOf(const BackfillCandidate& candidate) const {
  const Duration length =
      candidate.prediction ? candidate.prediction->cost : candidate.limit.value_or(Duration::max());
  return {{~candidate.place.priority, state_->isFairShare() ? length : Duration(), candidate.place.job},
          candidate};
}

void Backfill::takeTurn(Account& account) {
  const std::vector<Filler>& heap = fillers_.at(account.number);
  if (heap.empty()) return;
  const auto& [priority, length, job] = heap.front().order;
  const bool behind = account.load() < fairLoads_[account.group->number];
  const auto& prediction = heap.front().candidate.prediction;
  const std::int64_t tier = tierOf(heap.front().candidate.place.priority);
  if (!state_->isFairShare() || (behind && length != Duration::max()) ||
      (isQuick(prediction) && quickJobs_->admits(account))) {
    turns_.add(account, tier, {0, static_cast<double>(length.count()), job});
  } else {
    turns_.add(account, tier, {behind ? 1 : 2, account.load(), job});
  }
}

void Backfill::thin() {
  bounds_->tighten();
  anyStarted_ = false;
  failures_ = 0;
  // Twice as late each time, so that thinning never costs more than it can save.
  thinAfter_ *= 2;
  turns_ = Turns(state_->accounts);
  for (auto& [number, heap] : fillers_) {
    std::erase_if(heap, [this](const Filler& filler) { return !mayFit(filler.candidate); });
    if (heap.empty()) continue;
    std::ranges::make_heap(heap, std::greater{}, &Filler::order);
    takeTurn(heap.front().candidate.bucket->account());
  }
}

Bucket* Backfill::next() {
  if (state_->pool.open().empty()) return nullptr;
  if (anyStarted_ && failures_ >= thinAfter_) thin();
  account_ = turns_.next();
  if (account_ == nullptr) return nullptr;
  std::vector<Filler>& heap = fillers_.at(account_->number);
  std::ranges::pop_heap(heap, std::greater{}, &Filler::order);
  bucket_ = heap.back().candidate.bucket;
  heap.pop_back();
  return bucket_;
}

void Backfill::tried(bool started, bool more) {
  anyStarted_ = anyStarted_ || started;
  failures_ += started ? 0 : 1;
  if (started && more) {
    BackfillCandidate candidate = BackfillCandidate::at(*bucket_);
    candidate.prediction = state_->predict(*bucket_);
    std::vector<Filler>& heap = fillers_.at(account_->number);
    heap.push_back(fillerOf(candidate));
    std::ranges::push_heap(heap, std::greater{}, &Filler::order);
  }
  takeTurn(*account_);
}

}  // namespace gangway::policy
