#include "agents/health/disk_shortage.hpp"

#include <algorithm>

namespace gangway::agent {

bool DiskShortage::observe(std::int64_t free, std::int64_t reserve, Duration now) {
  constexpr Duration longestPause = std::chrono::seconds(5);
  free_ = free;
  reserve_ = reserve;
  if (free >= reserve) {
    excused_.reset();
    return false;
  }
  freeWhenMeasured_ = std::max(freeWhenMeasured_, free);
  const bool worse = free < freeWhenMeasured_ - freeWhenMeasured_ / 16;
  if (excused_ && !worse && now < measuredAt_ + longestPause) return false;
  freeWhenMeasured_ = free;
  measuredAt_ = now;
  return true;
}

std::optional<AttemptId> DiskShortage::culprit(const std::vector<Holding>& holdings) {
  if (!excused_) {
    excused_.emplace();
    for (const Holding& one : holdings) (*excused_)[one.attempt] = one.held - one.recent;
  }
  const auto worst = [&](bool beyondRequest) {
    std::optional<AttemptId> found;
    // Something else may be filling the disk, and then stopping a job that writes little would gain nothing.
    std::int64_t most = std::max(free_ / 10, trifle_);
    for (const Holding& one : holdings) {
      const auto known = excused_->find(one.attempt);
      const std::int64_t excused = known != excused_->end() ? known->second : 0;
      const std::int64_t blame = one.held - std::max(excused, beyondRequest ? one.requested : 0);
      if (blame > most) found = one.attempt;
      most = std::max(most, blame);
    }
    return found;
  };
  std::optional<AttemptId> found = worst(true);
  // Requests are granted from what was free when the agent started, which others may have taken since.
  if (!found && free_ < reserve_ / 2) found = worst(false);
  if (!found) return std::nullopt;
  excused_->clear();
  for (const Holding& one : holdings) (*excused_)[one.attempt] = one.held;
  return found;
}

}  // namespace gangway::agent
