#include "mpi/steps/step_log.hpp"

#include <algorithm>

namespace gangway::mpi {
namespace {

void foldInto(StepRecord& sum, const StepRecord& step) {
  sum.first = std::min(sum.first, step.first);
  sum.last = std::max(sum.last, step.last);
  sum.count += step.count;
  if (sum.failed == 0) sum.status = step.status;
  sum.failed += step.failed;
  sum.ranks = std::max(sum.ranks, step.ranks);
  sum.cpus = std::max(sum.cpus, step.cpus);
  if (sum.nodes != step.nodes) sum.nodes.clear();
  sum.started = std::min(sum.started, step.started);
  sum.runTime += step.runTime;
  sum.usage.userCpu += step.usage.userCpu;
  sum.usage.systemCpu += step.usage.systemCpu;
  sum.usage.peakMemory = std::max(sum.usage.peakMemory, step.usage.peakMemory);
}

}  // namespace

void StepLog::add(const StepRecord& step) {
  if (step.first <= firstStepsKept || (step.failed > 0 && ++laterFailures_ <= failedStepsKept))
    return apart_.push_back(step);
  constexpr std::size_t namesKept = maxStepRecords - firstStepsKept - failedStepsKept - 1;
  const std::string name = folded_.size() < namesKept || folded_.contains(step.name) ? step.name : "(others)";
  const auto [entry, isNew] = folded_.try_emplace(name, step);
  entry->second.name = name;
  if (!isNew) foldInto(entry->second, step);
}

std::vector<StepRecord> StepLog::records() const {
  std::vector<StepRecord> all = apart_;
  for (const auto& [name, sum] : folded_) all.push_back(sum);
  std::ranges::sort(all, {}, &StepRecord::first);
  return all;
}

}  // namespace gangway::mpi
