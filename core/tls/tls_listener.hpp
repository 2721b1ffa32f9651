// Accepts connections on a loop, and passes on only those whose caller has proved who it is. Until then a
// caller has a bounded time and a bounded number of places; when they are taken, the host with the most loses
// its oldest, so that silent callers keep nobody out. A handshake that has just begun is spared, at the
// newcomer's cost, so that a whole pool which calls at once gets through.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/tls/session.hpp"
#include "core/transport/socket.hpp"

namespace gangway {

// An open session, for a TlsChannel or for a thread's TlsConnection. The socket is non-blocking.
struct Accepted {
  Descriptor socket;
  Session session;
};

struct Admission {
  // The authority whose join tokens are accepted.
  std::optional<Authority> tokensOf;
  Duration timeout = std::chrono::seconds(30);
  // For this long, a handshake gives way only to a host that has fewer places.
  Duration grace = std::chrono::seconds(10);
  // Also at most a quarter of the process's descriptors.
  std::size_t places = 4096;
};

class TlsListener {
 public:
  // `listening` is from listenOn(). Any role gets through: `onCaller` looks at session.peer().
  TlsListener(Loop& loop, Descriptor listening, Credentials credentials,
              std::function<void(Accepted)> onCaller, Admission admission = {});

  // From now on, instead of those that it admitted before.
  void admitTokensOf(const Authority& authority) { admission_.tokensOf = authority; }

 private:
  struct Handshake {
    Handshake(Loop& loop, Descriptor itsSocket);

    Descriptor socket;
    std::string host;
    Duration since;
    std::optional<Watch> watch;
    Timer timeout;
    // Not before it has sent something.
    std::optional<Session> session;
  };

  void accept(Descriptor socket);
  bool makeRoomFor(const std::string& host);
  void read(std::uint64_t id);
  void turnAway(std::uint64_t id, const std::string& reason);
  void forget(std::uint64_t id);

  Loop& loop_;
  Credentials credentials_;
  std::function<void(Accepted)> onCaller_;
  Admission admission_;
  std::uint64_t lastId_ = 0;
  std::map<std::uint64_t, Handshake> handshakes_;
  std::map<std::string, std::set<std::uint64_t>> strangersOfHost_;
  Duration lastWarning_{};
  Listener listener_;
};

}  // namespace gangway
