#include "mpi/spawn/loopback_peer.hpp"

#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <string>
#include <vector>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

struct SocketOwner {
  uid_t user = 0;
  // A socket that has been closed shows as root's.
  bool open = false;
};

std::optional<SocketOwner> ownerByNetlink(const sockaddr_in& from, const sockaddr_in& to) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header = {
      .nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST};
  request.body = {.sdiag_family = AF_INET,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_states = ~0U,
                  .id = {.idiag_sport = from.sin_port,
                         .idiag_dport = to.sin_port,
                         .idiag_src = {from.sin_addr.s_addr},
                         .idiag_dst = {to.sin_addr.s_addr},
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const bool answered = kernel && ::send(kernel.get(), &request, sizeof request, 0) > 0 &&
                        ::recv(kernel.get(), &reply, sizeof reply, 0) == static_cast<ssize_t>(sizeof reply) &&
                        reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
  // Without such a connection, the kernel answers with whatever listens on the port.
  if (!answered || reply.body.id.idiag_dport != to.sin_port) return std::nullopt;
  return SocketOwner{reply.body.idiag_uid, reply.body.idiag_inode != 0};
}

// For a kernel without inet_diag. It is slower, as the kernel lists all sockets.
std::optional<SocketOwner> ownerByProc(const sockaddr_in& from, const sockaddr_in& to) {
  const std::string ends = fmt::format(": {:08X}:{:04X} {:08X}:{:04X} ", from.sin_addr.s_addr,
                                       ntohs(from.sin_port), to.sin_addr.s_addr, ntohs(to.sin_port));
  for (const std::string& line : split(readFile("/proc/self/net/tcp"), "\n")) {
    if (line.find(ends) == std::string::npos) continue;
    const std::vector<std::string> columns = split(line, " ");
    return SocketOwner{static_cast<uid_t>(parseInteger(columns.at(7)).value_or(-1)), columns.at(9) != "0"};
  }
  return std::nullopt;
}

}  // namespace

std::optional<uid_t> loopbackPeerUser(int socket) {
  sockaddr_in own{};
  sockaddr_in peer{};
  socklen_t size = sizeof own;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size) != 0 || own.sin_family != AF_INET ||
      ::getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) != 0) {
    return std::nullopt;
  }
  auto owner = ownerByNetlink(peer, own);
  if (!owner) owner = ownerByProc(peer, own);
  return owner && owner->open ? std::optional(owner->user) : std::nullopt;
}

}  // namespace gangway::mpi
