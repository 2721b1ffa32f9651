// A node's idle connections to submit hosts. A handshake costs more than all the rest of a short job, so a
// connection whose session has ended well serves the next. Safe to use from many threads.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "agents/transfer/link.hpp"

namespace gangway::transfer {

// A submit host hangs up on a connection that has carried no session for this long.
inline constexpr Duration keptConnectionLife = std::chrono::seconds(30);

struct Connection {
  Descriptor socket;
  Link link;
  // When its last session ended, by timeSinceBoot().
  Duration idleSince{};
};

class KeptConnections {
 public:
  // The one that was used last, so that those which are not needed grow old.
  std::optional<Connection> take(const Agent& host);
  void keep(const Agent& host, Connection connection);

 private:
  std::mutex mutex_;
  // The oldest first.
  std::map<Agent, std::deque<Connection>> idle_;
};

}  // namespace gangway::transfer
