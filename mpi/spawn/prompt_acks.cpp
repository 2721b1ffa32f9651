#include "mpi/spawn/prompt_acks.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <csignal>

#include "core/os/files.hpp"

namespace gangway::mpi {
namespace {

// False if `fd` is no TCP socket.
bool acknowledgeNow(int fd) {
  const int yes = 1;
  return ::setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &yes, sizeof yes) == 0;
}

}  // namespace

PromptAcks::PromptAcks(Loop& loop)
    : arrivals_(loop, {SIGIO}, [this](int /*signal*/) {
        for (const int fd : sockets_) acknowledgeNow(fd);
      }) {}

void PromptAcks::adopt() {
  sockets_.clear();
  const f_owner_ex owner{F_OWNER_TID, ::gettid()};
  for (const std::string& name : namesIn("/proc/self/fd")) {
    const int fd = std::stoi(name);
    // libpmix's listening socket has a signal of its own (idle_callers.hpp).
    if (::fcntl(fd, F_GETSIG) != 0 || !acknowledgeNow(fd) || ::fcntl(fd, F_SETOWN_EX, &owner) != 0) continue;
    ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_ASYNC);
    sockets_.push_back(fd);
  }
}

}  // namespace gangway::mpi
