// What has become of a gang's ranks on one node, summed up as the Progress from which the negotiator judges
// the gang. No I/O and no clock.
#pragma once

#include <cstdint>
#include <map>

#include "core/model/progress.hpp"

namespace gangway::mpi {

class Roll {
 public:
  void advance(Progress::Phase phase) { status_.phase = std::max(status_.phase, phase); }
  // The first stands.
  void fail(Fault fault);
  // From now on, exits do not count.
  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

  void connected(std::uint32_t rank);
  void finalized(std::uint32_t rank);
  // Of kind exited, signalled or aborted. A rank's first stands.
  void ended(Exit exit);
  void charge(const Usage& usage);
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
