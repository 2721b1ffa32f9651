#include "mpi/watch/snapshot.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/watch/tracer.hpp"

namespace gangway::watch {

#if defined(__x86_64__)
namespace {

// Frames further out are read from the live process. They do not change while the inner ones run.
constexpr std::size_t copiedStackBytes = std::size_t{32} << 10;
constexpr Duration settlingTimeout{1'000};

bool resumesUnnoticed(pid_t process, const ThreadState& state) {
  constexpr std::array<long, 14> calls{
      SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_futex, SYS_poll,
      SYS_ppoll,     SYS_select,          SYS_pselect6,        SYS_wait4, SYS_waitid,
      SYS_pause,     SYS_rt_sigsuspend,   SYS_flock,           SYS_fcntl};
  if (state.state == 'R' || state.state == 'T') return true;
  if (state.state != 'S') return false;
  // A socket's or a terminal's timeout would start anew.
  if (state.call == SYS_read)
    return procLink(process, fmt::format("fd/{}", state.arguments[0])).starts_with("pipe:");
  return std::ranges::count(calls, state.call) > 0;
}

// A thread also shows as running when it has only been woken inside a call, such as a write to a pipe that
// now has room for some more. So a thread counts as running only once it has had
// a core for a while without blocking. Gives no state if it does neither that nor sleep.
ThreadState settledState(pid_t process, pid_t thread) {
  constexpr std::chrono::microseconds leastRun{500};
  const auto number = [&](const char* file, std::string_view label) {
    const std::string text = procText(process, fmt::format("task/{}/{}", thread, file));
    const std::size_t at = text.find(label);
    return at == std::string::npos ? 0 : std::strtoll(text.c_str() + at + label.size(), nullptr, 10);
  };
  long long blocks = -1;
  std::chrono::nanoseconds ranUntilThen{};
  for (const Duration deadline = timeSinceBoot() + settlingTimeout; timeSinceBoot() < deadline;) {
    const std::chrono::nanoseconds ran(number("schedstat", ""));
    const ThreadState state = stateOf(process, thread);
    if (state.state != 'R' || ran.count() == 0) return state;
    if (const long long now = number("status", "\nvoluntary_ctxt_switches:"); now != blocks) {
      blocks = now;
      ranUntilThen = std::chrono::nanoseconds(number("schedstat", ""));
    } else if (ran - ranUntilThen >= leastRun) {
      return state;
    }
    std::this_thread::sleep_for(2 * leastRun);
  }
  return {};
}

// A sleeper that the last stop has woken shows as running until it gets a core. It is still in its call, with
// one of the kernel's results that ask for a restart.
void recognizeSleeper(ThreadState& state, const user_regs_struct& r) {
  const auto call = static_cast<long>(r.orig_rax);
  if (state.state == 'R' && call >= 0 && asksForRestart(static_cast<long>(r.rax)))
    state = {'S', call, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, r.rsp, r.rip};
}

bool copyWhileStopped(Snapshot& snapshot) {
  auto stopped = stopBriefly(snapshot.process, snapshot.thread, copiedStackBytes);
  if (!stopped) return false;
  const user_regs_struct& r = stopped->registers;
  snapshot.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                        r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
  snapshot.allRegisters = true;
  recognizeSleeper(snapshot.state, r);
  snapshot.stack = std::move(stopped->stack);
  return true;
}

}  // namespace

std::optional<Snapshot> takeSnapshot(pid_t process, pid_t thread) {
  const bool stillTraced = isStillTraced(thread);
  Snapshot snapshot{process, thread, settledState(process, thread)};
  const ThreadState& state = snapshot.state;
  if (state.state == 0 || state.state == 'Z' || state.state == 'X') return std::nullopt;
  if (resumesUnnoticed(process, state))
    return copyWhileStopped(snapshot) ? std::optional(std::move(snapshot)) : std::nullopt;
  if (state.state == 't' || state.stackPointer == 0) {
    if (stillTraced || procLink(process, "exe").empty()) return std::nullopt;
    throw refusalToTrace(process);
  }
  snapshot.registers[Snapshot::stackRegister] = state.stackPointer;
  snapshot.registers[Snapshot::codeRegister] = state.programCounter;
  snapshot.stack = readMemory(process, state.stackPointer, copiedStackBytes);
  return snapshot;
}
#else
std::optional<Snapshot> takeSnapshot(pid_t /*process*/, pid_t /*thread*/) {
  throw Error("stacks are read only on x86-64");
}
#endif

}  // namespace gangway::watch
