// Copies a thread's registers and the top of its stack, so that it can be unwound while it runs on.
//
// A running thread is stopped for that (tracer.hpp), and so is one that sleeps in a call which the kernel
// resumes by itself. Any other call would have to be mended, and its timeout would start anew, so such a
// sleeper is left alone. Its stack is then found from the two registers that /proc shows, which may not lead
// to main.
#pragma once

#include <array>
#include <cstdint>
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

// Nothing if the thread has gone, or does not stop in time. Throws Error if it may not be traced.
std::optional<Snapshot> takeSnapshot(pid_t process, pid_t thread);

}  // namespace gangway::watch
