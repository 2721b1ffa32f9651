// The portal on this host's loopback, for a negotiator that browsers here cannot reach. It passes each
// request on over the agent's own connection, and so follows the leader. Nothing listens until a user asks
// for a link.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/portal/web_server.hpp"
#include "core/transport/loop.hpp"

namespace gangway {

class PortalRelay {
 public:
  // POSTs to the negotiator in no user's name, and calls `then` once.
  using Post = std::function<void(std::string target, std::string body, portal::WebReply then)>;

  // The loop must not run again once this is destroyed.
  PortalRelay(Loop& loop, Post post);

  // What a user's request for a link is sent on with.
  std::string linkTarget() const;
  // Turns the negotiator's successful answer into the user's. If that leaves it to this host, it opens a
  // port.
  HttpResponse completeLink(const HttpResponse& answer);
  // Only once the sessions have ended.
  void close() { servers_.clear(); }

 private:
  // 0 takes any that is free. Throws Error.
  void listen(std::uint16_t port);

  Loop& loop_;
  Post post_;
  // RelayedRequest::relay.
  const std::string secret_;
  // By port. A former one stays open, since its sessions go on.
  std::map<std::uint16_t, std::unique_ptr<portal::WebServer>> servers_;
  // That of new links.
  std::uint16_t port_ = 0;
};

}  // namespace gangway
