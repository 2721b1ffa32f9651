// Remembers when a job was frozen, so that this time can be left out of any stretch of its life. All times
// are on timeSinceBoot().
#pragma once

#include <algorithm>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::keeper {

class Stopwatch {
 public:
  bool frozen() const { return !freezes_.empty() && freezes_.back().until == Duration::max(); }
  void freeze(Duration now) {
    if (!frozen()) freezes_.push_back({now, Duration::max()});
  }
  void thaw(Duration now) {
    if (frozen()) freezes_.back().until = now;
  }

  Duration frozenBetween(Duration from, Duration to) const {
    Duration sum{};
    for (const Freeze& freeze : freezes_)
      sum += std::max(std::min(freeze.until, to) - std::max(freeze.since, from), Duration{});
    return sum;
  }
  Duration awakeBetween(Duration from, Duration to) const { return to - from - frozenBetween(from, to); }

 private:
  struct Freeze {
    Duration since{};
    Duration until{};
  };

  std::vector<Freeze> freezes_;
};

}  // namespace gangway::keeper
