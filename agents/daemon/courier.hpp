// Carries letters between the spawn layers of a gang, from agent to agent. It connects on demand and drops
// what it cannot pass on: a spawn layer repeats each letter until it is acknowledged, which is what lets a
// fence survive the restart of any agent on its way.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/model/ids.hpp"
#include "core/transport/channel.hpp"
#include "core/transport/socket.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::agent {

class Courier {
 public:
  // Passes a Letter or a Gone to the attempt's spawn layer; false if that does not run.
  using Deliver = std::function<bool(AttemptId, const mpi::Order&)>;

  // Listens at `address`. Throws Error.
  Courier(Loop& loop, const std::string& address, Deliver deliver);

  // `letter.peer` is the node at `address`.
  void send(const std::string& address, AttemptId attempt, mpi::NodeIndex from, mpi::Letter letter);

 private:
  void accept(Descriptor socket);

  Loop& loop_;
  Deliver deliver_;
  std::map<std::string, Channel> outgoing_;
  std::map<std::uint64_t, Channel> incoming_;
  std::uint64_t accepted_ = 0;
  Listener listener_;
};

}  // namespace gangway::agent
