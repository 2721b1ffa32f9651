// The steps of a job as its history keeps them, in at most maxStepRecords records however many there are.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "core/model/progress.hpp"

namespace gangway::mpi {

// So many of the first steps stay apart, and so many of the later ones that failed. The rest are folded by
// name, and under one name once the records run out.
inline constexpr std::size_t firstStepsKept = 100;
inline constexpr std::size_t failedStepsKept = 50;

class StepLog {
 public:
  // Steps may end in any order.
  void add(const StepRecord& step);
  // By their first steps.
  std::vector<StepRecord> records() const;

 private:
  std::vector<StepRecord> apart_;
  std::size_t laterFailures_ = 0;
  std::map<std::string, StepRecord> folded_;
};

}  // namespace gangway::mpi
