// Decides which job is filling the scratch disk. Deterministic and without I/O. One of these follows the
// disk's bytes, and another its files.
//
// A shortage lasts while less than the reserve is free. Size alone does not make a job its cause: one that
// wrote 100 GiB yesterday, and only a log since, is not what fills the disk now. So a job answers for what it
// has written since the shortage began, or just before, as far as that goes beyond its request.
//
// A job is stopped if what it answers for is over a tenth of what is still free. Below half of the reserve,
// so is one that fills the disk within its request.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/model/ids.hpp"
#include "core/text/quantities.hpp"

namespace gangway::agent {

class DiskShortage {
 public:
  struct Holding {
    AttemptId attempt;
    std::int64_t held = 0;
    // The part of `held` that was written in the last few seconds.
    std::int64_t recent = 0;
    std::int64_t requested = 0;
  };

  // No job is blamed for less than `trifle`.
  explicit DiskShortage(std::int64_t trifle) : trifle_(trifle) {}

  // Takes the disk's present state. True if the jobs are to be measured, which is costly, for culprit().
  bool observe(std::int64_t free, std::int64_t reserve, Duration now);
  // The one to stop, if any. The others start afresh, since its room is about to be freed.
  std::optional<AttemptId> culprit(const std::vector<Holding>& holdings);

 private:
  std::int64_t trifle_;
  std::int64_t free_ = 0;
  std::int64_t reserve_ = 0;
  std::int64_t freeWhenMeasured_ = 0;
  Duration measuredAt_{};
  // What each job does not answer for. Absent while there is no shortage.
  std::optional<std::map<AttemptId, std::int64_t>> excused_;
};

}  // namespace gangway::agent
