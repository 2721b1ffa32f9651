// Tells whoever started a daemon how that went, once: through a descriptor, or as systemd asks to be told.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <string>
#include <string_view>
#include <tuple>

#include "core/os/descriptor.hpp"
#include "core/os/files.hpp"

namespace gangway {

class Readiness {
 public:
  // Before any thread starts. The daemon's children must not speak for it.
  Readiness() {
    if (const char* address = std::getenv("NOTIFY_SOCKET")) systemd_ = address;
    ::unsetenv("NOTIFY_SOCKET");
  }

  void useDescriptor(int fd) { fd_ = Descriptor(fd); }
  // Whether nothing has been told yet.
  bool pending() const { return pending_; }

  void ready() { tell("ready\n"); }
  // The daemon runs, but its starter should know something.
  void readyBut(const std::string& note) { tell("ready, but " + note + "\n"); }
  // The daemon is to end, with a status that says so.
  void fail(std::string_view message) {
    failure_ = message;
    tell(failure_ + "\n");
  }
  const std::string& failure() const { return failure_; }

 private:
  void tell(std::string_view text) {
    if (fd_) std::ignore = writeAll(fd_.get(), text);
    fd_.close();
    if (pending_ && failure_.empty()) tellSystemd();
    pending_ = false;
  }

  void tellSystemd() const {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = systemd_.copy(address.sun_path, sizeof address.sun_path);
    if (length == 0) return;
    if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
    const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    constexpr std::string_view message = "READY=1";
    // This call waits for room: during a boot systemd's queue may be full, and a lost message fails the unit.
    ::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL,
             reinterpret_cast<sockaddr*>(&address),
             static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
  }

  Descriptor fd_;
  std::string systemd_;
  bool pending_ = true;
  std::string failure_;
};

}  // namespace gangway
