#include "negotiator/policy/ends.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace gangway::policy {
namespace {

// When the walk has cost about as much as gathering would.
std::size_t toleranceFor(const Pool& pool, const Running& running, const NodeSet& usable) {
  constexpr std::size_t fewIsOneIn = 4;
  const std::size_t nodes = usable.size();
  if (nodes * fewIsOneIn > pool.nodes().size()) return std::numeric_limits<std::size_t>::max();
  return 1 + running.jobs().size() * nodes / std::max<std::size_t>(pool.nodes().size(), 1) / 2;
}

}  // namespace

Ends::Ends(const Pool& pool, const Running& running, Forecast& forecast, std::uint64_t promisedAt,
           std::vector<const Allocation*> first)
    : pool_(&pool),
      forecast_(&forecast),
      promisedAt_(promisedAt),
      first_(std::move(first)),
      next_(running.byExpectedEnd().begin()),
      end_(running.byExpectedEnd().end()),
      gatherAt_(toleranceFor(pool, running, forecast.usable())) {}

const RunningJob* Ends::next() const {
  if (next_ != end_) return next_->second;
  return gathered_.empty() ? nullptr : gathered_.front().second;
}

void Ends::advance() {
  ++effort_;
  if (next_ != end_) {
    if (++next_ != end_ && effort_ == gatherAt_) gather();
    return;
  }
  for (const RunningJob* job = next(); next() == job; gathered_.pop_back())
    std::ranges::pop_heap(gathered_, std::greater{});
}

void Ends::gather() {
  const Key from = next_->first;
  next_ = end_;
  forecast_->usable().forEach([&](std::uint32_t id) {
    for (const Allocation* allocation : pool_->nodes()[id].allocations) {
      if (const Key key{allocation->job->expected, allocation->job->serial}; key >= from)
        gathered_.emplace_back(key, allocation->job);
    }
  });
  std::ranges::make_heap(gathered_, std::greater{});
  effort_ += gathered_.size();
}

bool Ends::releaseNext(bool ties) {
  if (firstDone_ < first_.size()) {
    forecast_->releaseEarly(*first_[firstDone_++]);
    return doubtful_ = true;
  }
  const RunningJob* job = next();
  if (job == nullptr) return false;
  const Time at = job->expected;
  do {
    const bool sure = at == job->limit || (job->basis == Basis::history && job->serial < promisedAt_);
    doubtful_ = doubtful_ || !sure;
    forecast_->release(*job);
    advance();
    job = next();
  } while (ties && job != nullptr && job->expected == at && job->limit == at);
  return true;
}

}  // namespace gangway::policy
