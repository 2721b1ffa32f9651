// Stops a thread with ptrace for some microseconds, so that its program cannot tell. Yama allows that to an
// ancestor, which the job shell is. Only for x86-64.
//
// To the kernel a stop is like a signal, and a thread that runs may enter any system call just as it comes.
// Most calls are then made again by themselves. The tracer mends the others before it lets go:
//
//   a call that has failed with EINTR, as epoll_wait does   is made again
//   a call that has returned short, as a write does         is finished: the thread is set back to its
//   `syscall`
//                                                           instruction for the rest, and then gets the sum
//
// The rest may block for as long as the whole would have. So each stop has a thread of its own here, which
// stays with the traced one until then. A signal that the program does not ignore ends the call, as it would
// have.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <optional>
#include <string>

#include "core/text/error.hpp"

namespace gangway::watch {

#if defined(__x86_64__)
struct StoppedThread {
  user_regs_struct registers{};
  // From the stack pointer upwards.
  std::string stack;
};

// Nothing if the thread has gone, does not stop in time, or isStillTraced(). Throws Error if it may not be
// traced.
std::optional<StoppedThread> stopBriefly(pid_t process, pid_t thread, std::size_t stackBytes);

// Whether a stopped thread's call, which shows this result, is one that the kernel is about to make again.
bool asksForRestart(long result);

// Whether an earlier stop has yet to let it go.
bool isStillTraced(pid_t thread);

Error refusalToTrace(pid_t process);
#endif

}  // namespace gangway::watch
