// Messages between the spawn layers of one gang, each delivered once and in order, over agents that may lose
// or repeat messages. No I/O and no clock: the owner calls repeat() now and then while !settled().
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "mpi/link/orders.hpp"

namespace gangway::mpi {

using Send = std::function<void(NodeIndex peer, std::string_view bytes)>;

class ReliableChannel {
 public:
  // `transmit` gets messages for the agent, and `deliver` gets what peers posted.
  ReliableChannel(Send transmit, Send deliver)
      : transmit_(std::move(transmit)), deliver_(std::move(deliver)) {}

  void post(NodeIndex to, std::string_view message);
  // Throws Error on a message that makes no sense.
  void receive(NodeIndex from, std::string_view peerMessage);
  // The peer has ended, so nothing for it is kept.
  void gone(NodeIndex peer);

  // Asks each peer that has been silent since the call before what it lacks. Only that is sent again.
  void repeat();
  // A peer that has acknowledged nothing through more than so many calls of repeat(), if there is one.
  std::optional<NodeIndex> silentFor(std::int64_t repeats) const;
  // Whether all that was posted has arrived.
  bool settled() const;

 private:
  struct Peer {
    std::uint64_t posted = 0;
    std::uint64_t delivered = 0;
    // The messages numbered up to `posted`.
    std::deque<std::string> unacknowledged;
    // Calls of repeat() since it last acknowledged a message, while any was due.
    std::int64_t silences = 0;
    std::uint64_t resendings = 0;
    bool gone = false;
  };

  Send transmit_;
  Send deliver_;
  std::map<NodeIndex, Peer> peers_;
};

}  // namespace gangway::mpi
