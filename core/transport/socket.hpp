// Unix stream sockets, at paths of any length. Descriptors are close-on-exec.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>

#include "core/os/descriptor.hpp"
#include "core/transport/loop.hpp"

namespace gangway {

// Blocking, unless `flags` is SOCK_NONBLOCK. Empty, with errno set, if nothing listens at `path`.
Descriptor connectTo(const std::string& path, int flags = 0);

// Replaces a socket left at `path`, so hold the daemon's lock first. Non-blocking. Throws Error.
Descriptor listenAt(const std::string& path);

// Two connected, blocking sockets. Throws Error.
std::pair<Descriptor, Descriptor> socketPair();

// The user at the other end, as the kernel knows it. Throws Error.
uid_t peerUser(int socket);

// Accepts connections on a loop.
class Listener {
 public:
  Listener(Loop& loop, const std::string& path, std::function<void(Descriptor)> onConnection);
  Listener(Loop& loop, Descriptor listening, std::function<void(Descriptor)> onConnection);

 private:
  void accept();

  Descriptor socket_;
  Watch watch_;
  Timer pause_;
  std::function<void(Descriptor)> onConnection_;
};

}  // namespace gangway
