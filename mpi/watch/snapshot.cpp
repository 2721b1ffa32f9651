#include "mpi/watch/snapshot.hpp"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>

#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::watch {

void traceFromOwnThread(const std::function<void()>& work) {
  std::async(std::launch::async, work).get();
}

#if defined(__x86_64__)
namespace {

// Frames further out are read from the live process. They do not change while the inner ones run.
constexpr std::size_t copiedStackBytes = std::size_t{32} << 10;
// A thread stops when it next gets a core.
constexpr Duration stopTimeout{1'000};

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
// now has room for some more. A stop would cut that short. So a thread counts as running only once it has had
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
  for (const Duration deadline = timeSinceBoot() + stopTimeout; timeSinceBoot() < deadline;) {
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

Error refusalToTrace(pid_t process) {
  const std::string status = procText(process, "status");
  if (status.find("\nTracerPid:\t0\n") == std::string::npos)
    return Error(fmt::format("process {} is being traced already, as by a debugger", process));
  return Error(
      fmt::format("the kernel does not let the job shell trace process {}; kernel.yama.ptrace_scope "
                  "must be 0 or 1, and 0 for a job that is no gang",
                  process));
}

// The job shell's own wait() may take the news of the stop, so this asks the thread instead.
std::optional<siginfo_t> awaitStop(pid_t process, pid_t thread) {
  const Duration deadline = timeSinceBoot() + stopTimeout;
  siginfo_t cause{};
  for (std::chrono::microseconds pause{10}; ::ptrace(PTRACE_GETSIGINFO, thread, nullptr, &cause) != 0;) {
    const bool gone = pause.count() > 500 && std::string_view("RSDTt").find(stateOf(process, thread).state) ==
                                                 std::string_view::npos;
    if (gone || timeSinceBoot() > deadline) return std::nullopt;
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, std::chrono::microseconds(1000));
  }
  return cause;
}

// The thread may have entered such a call as epoll_wait just as it was told to stop. With this result the
// kernel makes the call again, unless a signal handler runs first.
void undoInterruption(pid_t thread, user_regs_struct& registers) {
  constexpr long long restartUnlessHandled = -514;
  const auto call = static_cast<long long>(registers.orig_rax);
  // These two have done their work even so.
  if (call < 0 || call == SYS_close || call == SYS_connect || static_cast<long long>(registers.rax) != -EINTR)
    return;
  registers.rax = static_cast<unsigned long long>(restartUnlessHandled);
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
}

// A sleeper that the last stop has woken shows as running until it gets a core. It is still in its call, with
// one of the kernel's results that ask for a restart.
void recognizeSleeper(ThreadState& state, const user_regs_struct& r) {
  const auto call = static_cast<long>(r.orig_rax);
  const auto result = static_cast<long>(r.rax);
  if (state.state == 'R' && call >= 0 && result >= -516 && result <= -512)
    state = {'S', call, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, r.rsp, r.rip};
}

bool copyWhileStopped(Snapshot& snapshot) {
  const pid_t thread = snapshot.thread;
  if (::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
    if (errno == ESRCH || procLink(snapshot.process, "exe").empty()) return false;
    // It may be one that was too slow to stop, and is still held.
    if (::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) != 0) throw refusalToTrace(snapshot.process);
  } else {
    ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  }
  const auto cause = awaitStop(snapshot.process, thread);
  if (!cause) return false;
  // Otherwise it has stopped for a signal of its own, which it must still get.
  const bool ours = cause->si_code >> 8 == PTRACE_EVENT_STOP;
  user_regs_struct r{};
  if (::ptrace(PTRACE_GETREGS, thread, nullptr, &r) == 0) {
    snapshot.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                          r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
    snapshot.allRegisters = true;
    recognizeSleeper(snapshot.state, r);
    snapshot.stack = readMemory(snapshot.process, r.rsp, copiedStackBytes);
    if (ours && cause->si_signo == SIGTRAP) undoInterruption(thread, r);
  }
  ::ptrace(PTRACE_DETACH, thread, nullptr, ours ? 0L : long{cause->si_signo});
  return snapshot.allRegisters;
}

}  // namespace

std::optional<Snapshot> takeSnapshot(pid_t process, pid_t thread) {
  Snapshot snapshot{process, thread, settledState(process, thread)};
  const ThreadState& state = snapshot.state;
  if (state.state == 0 || state.state == 'Z' || state.state == 'X') return std::nullopt;
  if (resumesUnnoticed(process, state))
    return copyWhileStopped(snapshot) ? std::optional(std::move(snapshot)) : std::nullopt;
  if (state.state == 't' || state.stackPointer == 0) {
    if (procLink(process, "exe").empty()) return std::nullopt;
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
