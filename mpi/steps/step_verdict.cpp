#include "mpi/steps/step_verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/model/exit_words.hpp"
#include "core/text/remedy.hpp"

namespace gangway::mpi {

int statusOfExit(const Exit& exit, bool deserted) {
  return exit.kind == Exit::Kind::signalled ? 128 + exit.code : codeOfExit(exit, deserted);
}

void StepVerdict::take(const std::string& node, const StepStatus& status) {
  const Progress& progress = status.progress;
  const auto keepEarliest = [&node](std::optional<Blame>& blame, const std::optional<Exit>& exit,
                                    bool deserted) {
    if (exit && (!blame || exit->unixMicroseconds < blame->exit.unixMicroseconds))
      blame = {*exit, node, deserted};
  };
  mpi_ = mpi_ || progress.mpi;
  highest_ = std::max(highest_, status.highest);
  keepEarliest(firstFailure_, progress.firstFailure, false);
  keepEarliest(firstToBreakMpi_, progress.firstUnconnected, true);
  keepEarliest(firstToBreakMpi_, progress.firstFailure, false);
  usage_.userCpu += progress.usage.userCpu;
  usage_.systemCpu += progress.usage.systemCpu;
  usage_.peakMemory += progress.usage.peakMemory;

  if (const auto& fault = progress.fault) {
    // Its remedy speaks of a submit file.
    impose({fault->errorNumber == ENOENT ? 127 : 126,
            fmt::format("on {}: {}", node, partsOfMessage(fault->reason).cause)});
  }
  if (mpi_ && firstToBreakMpi_) impose(endBy(*firstToBreakMpi_));
  if (stopOnFailure_ && firstFailure_) impose(endBy(*firstFailure_));
}

void StepVerdict::impose(steps::Ended end) {
  if (!end_) end_ = std::move(end);
}

steps::Ended StepVerdict::end() const {
  if (end_) return *end_;
  if (!firstFailure_) return {};
  steps::Ended end = endBy(*firstFailure_);
  if (highestStatus_) end.status = std::max(end.status, highest_);
  return end;
}

steps::Ended StepVerdict::endBy(const Blame& blame) const {
  const int status = statusOfExit(blame.exit, blame.deserted);
  if (lone_ && blame.exit.kind == Exit::Kind::exited) return {status};
  return {status, fmt::format("rank {} on {} {}", blame.exit.rank, blame.node,
                              wordsOfExit(blame.exit, blame.deserted))};
}

}  // namespace gangway::mpi
