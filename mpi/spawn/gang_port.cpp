#include "mpi/spawn/gang_port.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

// Ends before 29500, where PyTorch meets by default.
constexpr std::uint64_t firstGangPort = 20'000;
constexpr std::uint64_t gangPorts = 9'000;

// Empty, with errno set, on failure.
template <class Address>
Descriptor socketBoundTo(int family, const Address& address) {
  Descriptor socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket || ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return socket;
}

// An abstract socket's name is unique in a network namespace, as a port is, and goes with its process.
Descriptor claimPort(std::uint16_t port) {
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format("gangway-port-{}", port).copy(name.sun_path + 1, sizeof name.sun_path - 1);
  return socketBoundTo(AF_UNIX, name);
}

bool portIsFree(std::uint16_t port) {
  if (!socketBoundTo(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port)})) return false;
  // The host may have no IPv6.
  return socketBoundTo(AF_INET6, sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = htons(port)}) ||
         errno != EADDRINUSE;
}

}  // namespace

GangPort::GangPort() {
  const std::uint64_t start = randomNumber() % gangPorts;
  for (std::uint64_t step = 0; step < gangPorts; ++step) {
    number_ = static_cast<std::uint16_t>(firstGangPort + (start + step) % gangPorts);
    claim_ = claimPort(number_);
    if (claim_ && portIsFree(number_)) return;
  }
  throw systemError(fmt::format("cannot find a free TCP port from {} to {} for the gang", firstGangPort,
                                firstGangPort + gangPorts - 1));
}

}  // namespace gangway::mpi
