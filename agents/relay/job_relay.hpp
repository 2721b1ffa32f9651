// A node's half of the way from a client to a job: it joins a submit host's call to the job's Entrance
// (mpi/entry/entrance.hpp), and passes frames both ways unread. A call may come before the job's start order
// does, so it waits a little for the Entrance to appear.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "agents/relay/introduction.hpp"

namespace gangway::relay {

class JobRelay {
 public:
  struct Handlers {
    // A connection to the attempt's Entrance; empty if that is not there now.
    std::function<Descriptor(AttemptId)> connect;
    std::function<bool(AttemptId)> hasExited;
  };

  JobRelay(Loop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}

  // `caller` is a submit host.
  void accept(Accepted caller);

 private:
  struct Connection {
    explicit Connection(Loop& loop) : retry(loop) {}
    std::optional<RelayedClient> client;
    std::optional<Channel> entrance;
    // The client's request, until `entrance` is there.
    std::optional<std::string> request;
    Timer retry;
  };

  void fromClient(std::uint64_t id, std::string_view frame);
  void connect(std::uint64_t id, Duration waited);

  Loop& loop_;
  Handlers handlers_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Connection> connections_;
};

// Connects to the socket at `path` only if it is no link and belongs to `owner`. A job's owner can change
// what lies in the job's directories, and must not lead the agent to another socket of the node. Empty on
// failure.
Descriptor connectToOwned(const std::string& path, uid_t owner);

}  // namespace gangway::relay
