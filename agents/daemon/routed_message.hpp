// A message between the agents of a gang's nodes. Most are between their spawn layers.
#pragma once

#include <cstdint>
#include <string>

#include "core/model/ids.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::agent {

// One that comes back on the connection that took it was not deliverable.
struct RoutedMessage {
  enum class Kind : std::uint8_t { forSpawnLayer, rosterRequest, roster };

  AttemptId attempt;
  mpi::NodeIndex from = 0;
  mpi::NodeIndex to = 0;
  std::string bytes;
  Kind kind = Kind::forSpawnLayer;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & from & to & bytes & kind;
  }
};

}  // namespace gangway::agent
