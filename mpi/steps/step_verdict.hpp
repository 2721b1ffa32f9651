// How a step has fared, from what its nodes report. The rules are those of a gang under "gangway run": a
// failure ends an MPI program at once, and any other ends with its last rank.
#pragma once

#include <optional>
#include <string>

#include "mpi/steps/messages.hpp"

namespace gangway::mpi {

// As a shell gives it.
int statusOfExit(const Exit& exit, bool deserted = false);

class StepVerdict {
 public:
  StepVerdict(const steps::StepRequest& request, std::size_t ranks)
      : highestStatus_(request.highestStatus), stopOnFailure_(request.stopOnFailure), lone_(ranks == 1) {}

  void take(const std::string& node, const StepStatus& status);
  // An end that no rank has caused. The first stands, and so does an earlier reason to stop.
  void impose(steps::Ended end);

  // Whether the ranks that are left are to be stopped.
  bool mustStop() const { return end_.has_value(); }
  steps::Ended end() const;
  // Whether every rank has run to its end without a word to the PMIx or PMI server.
  bool withoutMpi() const { return !mpi_ && !end_; }
  // Of the nodes that have ended.
  const Usage& usage() const { return usage_; }

 private:
  struct Blame {
    Exit exit;
    std::string node;
    bool deserted = false;
  };

  steps::Ended endBy(const Blame& blame) const;

  bool highestStatus_;
  bool stopOnFailure_;
  bool lone_;
  bool mpi_ = false;
  int highest_ = 0;
  std::optional<Blame> firstFailure_;
  std::optional<Blame> firstToBreakMpi_;
  std::optional<steps::Ended> end_;
  Usage usage_;
};

}  // namespace gangway::mpi
