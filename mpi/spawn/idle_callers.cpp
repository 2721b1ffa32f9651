#include "mpi/spawn/idle_callers.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <string>
#include <utility>

#include "core/os/files.hpp"

namespace gangway::mpi {
namespace {

// Counted in checks, so that time for which the gang was frozen is not held against a rank.
constexpr Duration callerCheckInterval{250};
constexpr int callerStrikes = 8;

// `visit` gets a copy of each descriptor, since libpmix may close its own meanwhile.
template <class Visit>
void visitSocketsAt(std::uint16_t port, bool listening, Visit visit) {
  const auto matches = [&](int fd) {
    sockaddr_in own{};
    int accepts = 0;
    socklen_t ownSize = sizeof own;
    socklen_t flagSize = sizeof accepts;
    return ::getsockname(fd, reinterpret_cast<sockaddr*>(&own), &ownSize) == 0 && own.sin_family == AF_INET &&
           ntohs(own.sin_port) == port &&
           ::getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &accepts, &flagSize) == 0 &&
           (accepts != 0) == listening;
  };
  for (const std::string& name : namesIn("/proc/self/fd")) {
    const int fd = std::stoi(name);
    if (!matches(fd)) continue;
    const Descriptor copy(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (matches(copy.get())) visit(copy.get());
  }
}

}  // namespace

IdleCallers::IdleCallers(Loop& loop, std::uint16_t port)
    : port_(port), timer_(loop), calls_(loop, {SIGURG}, [this](int /*signal*/) { checkSoon(); }) {
  visitSocketsAt(port, true, [](int listening) {
    // The kernel makes it about eight hours.
    const int seconds = INT_MAX / 2;
    ::setsockopt(listening, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
    // A signal for each call, so that nothing polls while the ranks compute.
    const f_owner_ex owner{F_OWNER_TID, ::gettid()};
    if (::fcntl(listening, F_SETOWN_EX, &owner) == 0 && ::fcntl(listening, F_SETSIG, SIGURG) == 0)
      ::fcntl(listening, F_SETFL, ::fcntl(listening, F_GETFL) | O_ASYNC);
  });
}

void IdleCallers::checkSoon() {
  if (!std::exchange(due_, true)) timer_.after(callerCheckInterval, [this] { check(); });
}

void IdleCallers::check() {
  due_ = false;
  std::map<ino_t, int> before = std::exchange(strikes_, {});
  visitSocketsAt(port_, true, [this](int listening) {
    // For a listening socket, this counts the calls that are yet to be accepted.
    tcp_info info{};
    socklen_t size = sizeof info;
    if (::getsockopt(listening, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_unacked > 0)
      checkSoon();
  });
  visitSocketsAt(port_, false, [&](int caller) {
    if ((::fcntl(caller, F_GETFL) & O_NONBLOCK) != 0) return;
    checkSoon();
    int unread = 0;
    struct stat status{};
    if (::ioctl(caller, FIONREAD, &unread) != 0 || unread > 0 || ::fstat(caller, &status) != 0) return;
    strikes_[status.st_ino] = before[status.st_ino] + 1;
    if (strikes_[status.st_ino] >= callerStrikes) ::shutdown(caller, SHUT_RDWR);
  });
}

}  // namespace gangway::mpi
