// What is left of a blocking system call that a signal has cut short. A write of 1 MiB to a pipe, say,
// returns the 64 KiB that fitted, where it would have waited for room for the rest.
//
// Calls that are short by nature have no rest: those on a descriptor that does not block, a read of what a
// pipe or a socket has, a datagram, splice(2). Nor have reads and writes of files, which only a fatal signal
// ends.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

namespace gangway::watch {

struct SystemCall {
  long number = -1;
  std::array<std::uint64_t, 6> arguments{};
};

// The call that goes on with `call`, which has returned `done` so far. Its result is to be added to that, and
// may leave a further rest. The thread that made the call must be stopped.
std::optional<SystemCall> restOf(pid_t process, const SystemCall& call, std::uint64_t done);

}  // namespace gangway::watch
