// Listening at and connecting to an address: a Unix socket's path, or "host:port" over IPv4 or IPv6. TCP
// sockets send small messages at once, and notice a peer that has vanished within about a minute.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/os/descriptor.hpp"
#include "core/text/host_port.hpp"
#include "core/transport/loop.hpp"

namespace gangway {

// An empty host is every interface, and port 0 any free port. Non-blocking. Throws Error.
Descriptor listenOn(const std::string& address);

// A connected socket's two ends, numerically. Both are empty for a Unix socket.
HostPort ownEnd(int socket);
HostPort otherEnd(int socket);

// Whether a numeric `host`, or an empty one, is this machine to itself.
bool isLoopback(const std::string& host);

// Blocks, and gives a blocking socket. `timeout` does not cover looking a name up. Throws Error.
Descriptor dial(const std::string& address, Duration timeout);

// The same on a loop, which looking a name up never stalls.
class Dialer {
 public:
  // Called once, from the loop, with a non-blocking socket or else the problem. May destroy the Dialer.
  using Done = std::function<void(Descriptor socket, const std::string& problem)>;

  Dialer(Loop& loop, const std::string& address, Duration timeout, Done done);
  ~Dialer();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gangway
