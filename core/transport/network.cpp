#include "core/transport/network.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <future>
#include <optional>
#include <thread>

#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/transport/socket.hpp"

namespace gangway {
namespace {

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* address() { return reinterpret_cast<sockaddr*>(&storage); }
};

struct Endpoints {
  std::deque<Endpoint> left;
  // Why there are none, or why the last one failed.
  std::string problem;
};

Endpoints lookUp(const HostPort& where, int flags = 0) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int failure = ::getaddrinfo(where.host.empty() ? nullptr : where.host.c_str(),
                                    std::to_string(where.port).c_str(), &hints, &found);
  if (failure != 0) return {{}, fmt::format("cannot look up {}: {}", where.host, ::gai_strerror(failure))};
  Endpoints endpoints;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    Endpoint& endpoint = endpoints.left.emplace_back(Endpoint{.size = each->ai_addrlen});
    std::memcpy(&endpoint.storage, each->ai_addr, each->ai_addrlen);
  }
  ::freeaddrinfo(found);
  return endpoints;
}

void setOption(const Descriptor& socket, int level, int name, int value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

// Accepted sockets inherit these options from their listener.
Descriptor tcpSocket(const Endpoint& endpoint) {
  Descriptor socket(::socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) return socket;
  setOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  setOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  setOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  setOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  setOption(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
  return socket;
}

// Takes endpoints until a connection to one is under way. Empty if none is left.
Descriptor beginConnecting(Endpoints& endpoints) {
  while (!endpoints.left.empty()) {
    Endpoint endpoint = endpoints.left.front();
    endpoints.left.pop_front();
    Descriptor socket = tcpSocket(endpoint);
    if (socket && (::connect(socket.get(), endpoint.address(), endpoint.size) == 0 || errno == EINPROGRESS))
      return socket;
    endpoints.problem = std::strerror(errno);
  }
  return {};
}

// For a socket that has become writable.
bool hasConnected(const Descriptor& socket, Endpoints& endpoints) {
  int failure = 0;
  socklen_t size = sizeof failure;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &failure, &size);
  if (failure != 0) endpoints.problem = std::strerror(failure);
  return failure == 0;
}

std::string silentFor(Duration timeout) {
  return "no answer within " + formatDuration(timeout);
}

HostPort endOf(int (*ask)(int, sockaddr*, socklen_t*), int socket) {
  Endpoint end;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(socket, end.address(), &end.size) != 0 || end.storage.ss_family == AF_UNIX ||
      ::getnameinfo(end.address(), end.size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  // How IPv4 looks on a socket that takes both families.
  constexpr std::string_view mapped = "::ffff:";
  std::string text = host.data();
  if (text.starts_with(mapped) && text.find('.') != std::string::npos) text.erase(0, mapped.size());
  return {text, static_cast<std::uint16_t>(std::stoi(port.data()))};
}

}  // namespace

Descriptor listenOn(const std::string& address) {
  if (isSocketPath(address)) return listenAt(address);
  const HostPort where = HostPort::parse(address);
  Endpoints endpoints = lookUp({where.host.empty() ? "::" : where.host, where.port});
  if (where.host.empty() && (endpoints.left.empty() || !tcpSocket(endpoints.left.front())))
    endpoints = lookUp({"0.0.0.0", where.port});
  for (Endpoint& endpoint : endpoints.left) {
    Descriptor socket = tcpSocket(endpoint);
    setOption(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    setOption(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    // The kernel cuts the backlog down to net.core.somaxconn.
    if (socket && ::bind(socket.get(), endpoint.address(), endpoint.size) == 0 &&
        ::listen(socket.get(), UINT16_MAX) == 0) {
      return socket;
    }
    endpoints.problem = std::strerror(errno);
  }
  throw Error(fmt::format("cannot listen on {}: {}", address, endpoints.problem));
}

HostPort ownEnd(int socket) {
  return endOf(::getsockname, socket);
}

HostPort otherEnd(int socket) {
  return endOf(::getpeername, socket);
}

bool isLoopback(const std::string& host) {
  return host.empty() || host == "::1" || host.starts_with("127.");
}

Descriptor dial(const std::string& address, Duration timeout) {
  if (isSocketPath(address)) {
    Descriptor socket = connectTo(address, SOCK_NONBLOCK);
    if (!socket) throw systemError("cannot reach " + address);
    ::fcntl(socket.get(), F_SETFL, 0);
    return socket;
  }
  Endpoints endpoints = lookUp(HostPort::parse(address));
  const Duration each = timeout / std::max<Duration::rep>(std::ssize(endpoints.left), 1);
  while (Descriptor socket = beginConnecting(endpoints)) {
    if (!awaitReady(socket.get(), POLLOUT, each)) {
      endpoints.problem = silentFor(each);
    } else if (hasConnected(socket, endpoints)) {
      ::fcntl(socket.get(), F_SETFL, 0);
      return socket;
    }
  }
  throw Error(fmt::format("cannot reach {}: {}", address, endpoints.problem));
}

struct Dialer::State : std::enable_shared_from_this<State> {
  State(Loop& itsLoop, std::string itsAddress, Duration itsTimeout, Done whenDone)
      : loop(itsLoop), address(std::move(itsAddress)), timeout(itsTimeout), done(std::move(whenDone)) {}

  void begin() {
    if (isSocketPath(address)) {
      socket = connectTo(address, SOCK_NONBLOCK);
      if (!socket) endpoints.problem = std::strerror(errno);
      return finish();
    }
    try {
      const HostPort where = HostPort::parse(address);
      endpoints = lookUp(where, AI_NUMERICHOST);
      if (endpoints.left.empty()) return lookUpAside(where);
    } catch (const std::exception& failure) {
      endpoints.problem = failure.what();
    }
    tryAll();
  }

  // The thread may outlive the loop, so it says that it is done by closing a socket.
  void lookUpAside(const HostPort& where) {
    auto [ours, theirs] = socketPair();
    std::promise<Endpoints> answer;
    lookedUp = answer.get_future();
    std::thread([where, answer = std::move(answer), bell = std::move(theirs)]() mutable {
      answer.set_value(lookUp(where));
    }).detach();
    socket = std::move(ours);
    watch.emplace(loop, socket.get());
    watch->whenReadable([this] {
      endpoints = lookedUp.get();
      tryAll();
    });
  }

  void tryAll() {
    timeout /= std::max<Duration::rep>(std::ssize(endpoints.left), 1);
    tryNext();
  }

  void tryNext() {
    watch.reset();
    socket = beginConnecting(endpoints);
    if (!socket) return finish();
    watch.emplace(loop, socket.get());
    watch->whenWritable([this] { hasConnected(socket, endpoints) ? finish() : tryNext(); });
    timer.after(timeout, [this] {
      endpoints.problem = silentFor(timeout);
      tryNext();
    });
  }

  void finish() {
    const auto alive = shared_from_this();
    watch.reset();
    timer.cancel();
    const std::string problem = socket ? "" : fmt::format("cannot reach {}: {}", address, endpoints.problem);
    done(std::move(socket), problem);
  }

  Loop& loop;
  std::string address;
  Duration timeout;
  Done done;
  Endpoints endpoints;
  std::future<Endpoints> lookedUp;
  Descriptor socket;
  std::optional<Watch> watch;
  Timer timer{loop};
};

Dialer::Dialer(Loop& loop, const std::string& address, Duration timeout, Done done)
    : state_(std::make_shared<State>(loop, address, timeout, std::move(done))) {
  loop.post([weak = std::weak_ptr(state_)] {
    if (const auto state = weak.lock()) state->begin();
  });
}

Dialer::~Dialer() = default;

}  // namespace gangway
