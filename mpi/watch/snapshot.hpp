// Copies a thread's registers and the top of its stack, so that it can be unwound while it runs on.
//
// A running thread is stopped with ptrace for some microseconds. Yama allows that to an ancestor, which the
// job shell is. A stop wakes a thread that sleeps in a system call, and the kernel resumes only some calls
// unnoticed: a write would come back short, and epoll_wait would fail. A thread in any other call is not
// stopped. Its stack is then found from the two registers that /proc shows, which may not lead to main.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "mpi/watch/processes.hpp"

namespace gangway::watch {

struct Snapshot {
  // By their DWARF numbers on x86-64.
  static constexpr std::size_t stackRegister = 7;
  static constexpr std::size_t codeRegister = 16;

  pid_t process = 0;
  pid_t thread = 0;
  // From just before the stop.
  ThreadState state;
  std::array<std::uint64_t, codeRegister + 1> registers{};
  // Otherwise only those two are known.
  bool allRegisters = false;
  // From the stack pointer upwards.
  std::string stack;
};

// Nothing if the thread has gone, or does not stop in time. Throws Error if it may not be traced. Call it
// only within traceFromOwnThread().
std::optional<Snapshot> takeSnapshot(pid_t process, pid_t thread);

// Runs `work` on a thread that ends with it. ptrace lets go only of a thread that has stopped, or of all that
// a tracer holds when it ends, so this frees one that was too slow to stop.
void traceFromOwnThread(const std::function<void()>& work);

}  // namespace gangway::watch
