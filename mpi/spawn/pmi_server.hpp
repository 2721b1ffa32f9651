// The PMI-1 and PMI-2 server of one gang on one node. It listens on loopback, as an inherited descriptor
// would not reach a program behind Python's subprocess, nor a script's second program. It serves only this
// process's user.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/transport/socket.hpp"
#include "core/transport/stream.hpp"
#include "mpi/exchange/pmi_session.hpp"

namespace gangway::mpi {

class PmiServer {
 public:
  // Throws Error.
  PmiServer(Loop& loop, const GangPlan& plan, Fences& fences, RankEvents events);

  // NAME=value entries by which `rank` finds the server.
  std::vector<std::string> variablesOf(std::uint32_t rank) const;

 private:
  struct Client {
    std::optional<PmiSession> session;
    std::optional<Stream> stream;
  };

  using Clients = std::map<std::uint64_t, Client>;

  void accept(Descriptor socket);

  Loop& loop_;
  const GangPlan& plan_;
  RankEvents events_;
  PmiStores stores_;
  std::uint64_t accepted_ = 0;
  // A step's server may be gone before a fence that its client waited in.
  std::shared_ptr<Clients> clients_ = std::make_shared<Clients>();
  std::string address_;
  std::optional<Listener> listener_;
};

}  // namespace gangway::mpi
