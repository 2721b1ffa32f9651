#include "core/transport/socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <memory>
#include <utility>

#include "core/os/log.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

// Calls bind() or connect(). A path too long for sockaddr_un is reached through its open directory.
bool attach(int (*call)(int, const sockaddr*, socklen_t), int socket, std::string path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Descriptor directory;
  if (const auto slash = path.rfind('/');
      path.size() >= sizeof address.sun_path && slash != std::string::npos) {
    directory = Descriptor(::open(path.substr(0, slash + 1).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!directory) return false;
    path = "/proc/self/fd/" + std::to_string(directory.get()) + path.substr(slash);
  }
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  path.copy(address.sun_path, path.size());
  int result = 0;
  do {
    result = call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
  } while (result != 0 && errno == EINTR);
  return result == 0;
}

Descriptor acceptOne(int listening) {
  return Descriptor(::accept4(listening, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

// Follows each connection with others that wait. At one for each turn of a busy loop, a large pool would take
// minutes to come back.
std::function<void(Descriptor)> inBatches(int listening, std::function<void(Descriptor)> handler) {
  using Handler = decltype(handler);
  return [listening, owned = std::make_shared<Handler>(std::move(handler))](Descriptor connection) {
    // The handler may destroy the listener, and these captures with it.
    const std::weak_ptr alive = owned;
    const int from = listening;
    for (int left = 32; connection;) {
      (*alive.lock())(std::exchange(connection, Descriptor()));
      if (--left > 0 && !alive.expired()) connection = acceptOne(from);
    }
  };
}

}  // namespace

Descriptor connectTo(const std::string& path, int flags) {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (socket && attach(::connect, socket.get(), path)) return socket;
  return {};
}

Descriptor listenAt(const std::string& path) {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  ::unlink(path.c_str());
  if (!socket || !attach(::bind, socket.get(), path) || ::listen(socket.get(), SOMAXCONN) != 0) {
    throw systemError("cannot listen at " + path);
  }
  return socket;
}

std::pair<Descriptor, Descriptor> socketPair() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    throw systemError("cannot make a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

uid_t peerUser(int socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
    throw systemError("cannot identify the caller");
  }
  return credentials.uid;
}

Listener::Listener(Loop& loop, const std::string& path, std::function<void(Descriptor)> onConnection)
    : Listener(loop, listenAt(path), std::move(onConnection)) {}

Listener::Listener(Loop& loop, Descriptor listening, std::function<void(Descriptor)> onConnection)
    : socket_(std::move(listening)),
      watch_(loop, socket_.get()),
      pause_(loop),
      onConnection_(inBatches(socket_.get(), std::move(onConnection))) {
  watch_.whenReadable([this] { accept(); });
}

void Listener::accept() {
  Descriptor connection = acceptOne(socket_.get());
  if (!connection && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
    // Out of descriptors, most likely. The socket stays readable, so waiting on it would spin.
    logWarning("{}", systemError("cannot accept a connection").what());
    pause_.after(std::chrono::milliseconds(250), [this] { accept(); });
    return;
  }
  watch_.whenReadable([this] { accept(); });
  if (connection) onConnection_(std::move(connection));
}

}  // namespace gangway
