// What has become of a gang's ranks on one node, summed up as the Progress from which the negotiator judges
// the gang. No I/O and no clock.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/model/progress.hpp"

namespace gangway::mpi {

class RankStatus {
 public:
  void advance(Progress::Phase phase) { status_.phase = std::max(status_.phase, phase); }
  // The first stands.
  void fail(Fault fault);
  // From now on, exits do not count.
  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

  // `program` is what a script of rank 0 has started, if that is what connects.
  void connected(std::uint32_t rank, std::string program = {});
  void finalized(std::uint32_t rank);
  // Notes a rank's end, whose kind is exited, signalled, aborted or nested. A rank's first end stands.
  void ended(Exit exit);
  // No rank is left to be killed.
  void allExited() { status_.allExited = true; }
  void charge(const Usage& usage);
  void setSteps(std::vector<StepRecord> steps) { status_.steps = std::move(steps); }
  void setRunTime(Duration runTime) { runTime_ = runTime; }

  // Usage and run time show only once the phase is `ended`, so that the status changes a few times at most.
  Progress status() const;

 private:
  enum class State : std::uint8_t { unconnected, connected, finalized, ended };

  std::map<std::uint32_t, State> ranks_;
  Progress status_;
  Usage usage_;
  Duration runTime_{};
  bool stopped_ = false;
};

}  // namespace gangway::mpi
