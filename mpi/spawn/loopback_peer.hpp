// Who is at the other end of a TCP connection within this host.
#pragma once

#include <sys/types.h>

#include <optional>

namespace gangway::mpi {

// The user who made the peer's socket, as the kernel knows it. Absent unless that is an open IPv4 socket
// here.
std::optional<uid_t> loopbackPeerUser(int socket);

}  // namespace gangway::mpi
