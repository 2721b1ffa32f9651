// What a node does to an attempt by its own clock, so that it happens while the negotiator is away too: it
// ends the attempt at its time limit, and signals it beforehand. Frozen time does not count.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/text/quantities.hpp"

namespace gangway {

struct Countdown {
  // The limits of Progress::runTime and Progress::age.
  std::optional<Duration> runTime;
  std::optional<Duration> age;
  // For how long past the limit the node leaves it to the negotiator to stop the attempt.
  Duration margin{};
  // As in wire::Stop.
  Duration grace{};
  std::int32_t stopSignal = 0;

  // Sent once, `warningTime` before the limit or an eviction. 0 for none.
  std::int32_t warningSignal = 0;
  Duration warningTime{};
  // Sent each time that the attempt has run for another `checkpointInterval`. 0 for none.
  std::int32_t checkpointSignal = 0;
  Duration checkpointInterval{};
  // Both go to each slot's first process; or with this, to the ranks of a batch script's steps instead.
  bool toSteps = false;

  // For an attempt that has got so far. Negative past the limit, and nothing without one.
  std::optional<Duration> left(Duration ranFor, Duration itsAge) const {
    if (!runTime && !age) return std::nullopt;
    return std::min(runTime ? *runTime - ranFor : Duration::max(), age ? *age - itsAge : Duration::max());
  }

  bool operator==(const Countdown&) const = default;
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & runTime & age & margin & grace & stopSignal & warningSignal & warningTime & checkpointSignal &
        checkpointInterval & toSteps;
  }
};

}  // namespace gangway
