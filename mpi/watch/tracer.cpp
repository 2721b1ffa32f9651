#include "mpi/watch/tracer.hpp"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <future>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "core/text/key_lines.hpp"
#include "mpi/watch/processes.hpp"
#include "mpi/watch/short_calls.hpp"

#if defined(__x86_64__)
namespace gangway::watch {
namespace {

// A thread stops when it next gets a core.
constexpr Duration timeToStop{1'000};
constexpr std::string_view syscallInstruction = "\x0f\x05";
// The kernel's results for a call that it is to make again run from ERESTART_RESTARTBLOCK to ERESTARTSYS.
constexpr long firstRestartResult = -516;
constexpr long lastRestartResult = -512;
constexpr long restartUnlessHandled = -514;

std::mutex tracedThreadsMutex;
std::set<pid_t> tracedThreads;

struct TraceStop {
  enum class Cause : std::uint8_t { interrupt, jobControl, systemCall, signal };

  Cause cause = Cause::interrupt;
  // The one that the thread has stopped for, and must still get; or 0.
  long signal = 0;
};

// Only the thread that has made it may use it.
class Tracer {
 public:
  Tracer(pid_t process, pid_t thread) : process_(process), thread_(thread) {}

  // `early` is called if the thread's call has to be finished first. Throws Error.
  std::optional<StoppedThread> run(std::size_t stackBytes,
                                   const std::function<void(const StoppedThread&)>& early) {
    if (::ptrace(PTRACE_SEIZE, thread_, nullptr, PTRACE_O_TRACESYSGOOD) != 0) {
      if (errno == ESRCH || procLink(process_, "exe").empty()) return std::nullopt;
      throw refusalToTrace(process_);
    }
    ::ptrace(PTRACE_INTERRUPT, thread_, nullptr, nullptr);
    StoppedThread seen;
    if (!awaitStop() || ::ptrace(PTRACE_GETREGS, thread_, nullptr, &seen.registers) != 0) return std::nullopt;
    seen.stack = readMemory(process_, seen.registers.rsp, stackBytes);
    mend(seen.registers, [&] { early(seen); });
    ::ptrace(PTRACE_DETACH, thread_, nullptr, stop_.signal);
    return seen;
  }

 private:
  // False if the thread has gone. The job shell's own wait() may take the news of a stop, so this asks the
  // thread.
  bool awaitStop() {
    using Cause = TraceStop::Cause;
    using std::chrono::microseconds;
    siginfo_t why{};
    for (microseconds waited{}; ::ptrace(PTRACE_GETSIGINFO, thread_, nullptr, &why) != 0;) {
      if (waited > microseconds(500) &&
          std::string_view("RSDTt").find(stateOf(process_, thread_).state) == std::string_view::npos)
        return false;
      const microseconds pause = std::clamp(waited / 2, microseconds(10), microseconds(20'000));
      std::this_thread::sleep_for(pause);
      waited += pause;
    }
    if (why.si_code >> 8 == PTRACE_EVENT_STOP) {
      stop_ = {why.si_signo == SIGTRAP ? Cause::interrupt : Cause::jobControl};
    } else if (why.si_signo == SIGTRAP && why.si_code == (SIGTRAP | 0x80)) {
      stop_ = {Cause::systemCall};
    } else {
      stop_ = {Cause::signal, why.si_signo};
    }
    return true;
  }

  // Whether the present stop would not have ended a call without the tracer. A signal that a program ignores
  // wakes it only while it is traced.
  bool isOwnDoing() const {
    if (stop_.cause != TraceStop::Cause::signal) return stop_.cause != TraceStop::Cause::jobControl;
    const std::string status = procText(process_, "status");
    const auto isIn = [&](const char* set) {
      return (std::strtoull(valueIn(status, set, ':').c_str(), nullptr, 16) >> (stop_.signal - 1) & 1) != 0;
    };
    const long signal = stop_.signal;
    const bool ignoredByDefault =
        signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
    return isIn("SigIgn") || (ignoredByDefault && !isIn("SigCgt"));
  }

  void mend(user_regs_struct r, const std::function<void()>& beforeWaiting) {
    constexpr unsigned long long segmentOf64BitCode = 0x33;
    const SystemCall call{static_cast<long>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
    const auto result = static_cast<long>(r.rax);
    if (call.number < 0 || (result <= 0 && result != -EINTR) || r.cs != segmentOf64BitCode || !isOwnDoing() ||
        readMemory(process_, r.rip - syscallInstruction.size(), syscallInstruction.size()) !=
            syscallInstruction)
      return;
    if (result == -EINTR) {
      // It has done its work even so.
      if (call.number == SYS_close) return;
      r.rax = static_cast<unsigned long long>(restartUnlessHandled);
    } else {
      auto rest = restOf(process_, call, r.rax);
      if (!rest) return;
      beforeWaiting();
      for (std::optional<std::uint64_t> more; rest && (more = carryOut(*rest, r));) {
        r.rax += *more;
        rest = restOf(process_, call, r.rax);
      }
    }
    ::ptrace(PTRACE_SETREGS, thread_, nullptr, &r);
  }

  // Has the thread make the call, from the instruction before `r`. Gives its result, or 0 if it is to be made
  // again. Nothing at a failure, at the end of a file, and if the program is to get a signal.
  std::optional<std::uint64_t> carryOut(const SystemCall& call, user_regs_struct r) {
    r.rip -= syscallInstruction.size();
    r.rax = static_cast<unsigned long long>(call.number);
    r.orig_rax = ~0ULL;
    const std::array places{&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9};
    for (std::size_t at = 0; at < places.size(); ++at) *places.at(at) = call.arguments.at(at);
    if (::ptrace(PTRACE_SETREGS, thread_, nullptr, &r) != 0) return std::nullopt;
    // It stops on the way in, and on the way out.
    for (int stops = 0; stops < 2; stops += stop_.cause == TraceStop::Cause::systemCall ? 1 : 0) {
      if (::ptrace(PTRACE_SYSCALL, thread_, nullptr, 0L) != 0 || !awaitStop() || !isOwnDoing())
        return std::nullopt;
    }
    if (::ptrace(PTRACE_GETREGS, thread_, nullptr, &r) != 0) return std::nullopt;
    const auto result = static_cast<long>(r.rax);
    if (result == -EINTR || asksForRestart(result)) return 0;
    return result > 0 ? std::optional<std::uint64_t>(r.rax) : std::nullopt;
  }

  pid_t process_;
  pid_t thread_;
  TraceStop stop_;
};

// False if it was so already.
bool markTraced(pid_t thread, bool traced) {
  const std::scoped_lock lock(tracedThreadsMutex);
  return traced ? tracedThreads.insert(thread).second : tracedThreads.erase(thread) > 0;
}

}  // namespace

bool asksForRestart(long result) {
  return result >= firstRestartResult && result <= lastRestartResult;
}

bool isStillTraced(pid_t thread) {
  const std::scoped_lock lock(tracedThreadsMutex);
  return tracedThreads.contains(thread);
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

std::optional<StoppedThread> stopBriefly(pid_t process, pid_t thread, std::size_t stackBytes) {
  std::promise<std::optional<StoppedThread>> promise;
  auto answer = promise.get_future();
  std::thread([process, thread, stackBytes, promise = std::move(promise)]() mutable {
    if (!markTraced(thread, true)) return promise.set_value(std::nullopt);
    bool answered = false;
    try {
      auto seen = Tracer(process, thread).run(stackBytes, [&](const StoppedThread& early) {
        promise.set_value(early);
        answered = true;
      });
      markTraced(thread, false);
      if (!answered) promise.set_value(std::move(seen));
    } catch (const std::exception&) {
      markTraced(thread, false);
      if (!answered) promise.set_exception(std::current_exception());
    }
  }).detach();
  return answer.wait_for(timeToStop) == std::future_status::ready ? answer.get() : std::nullopt;
}

}  // namespace gangway::watch
#endif
