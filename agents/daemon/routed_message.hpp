// A message between two spawn layers, as it travels between their agents.
#pragma once

#include <string>

#include "core/model/ids.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::agent {

// One that comes back on the connection that took it was not deliverable.
struct RoutedMessage {
  AttemptId attempt;
  mpi::NodeIndex from = 0;
  mpi::NodeIndex to = 0;
  std::string bytes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & from & to & bytes;
  }
};

}  // namespace gangway::agent
