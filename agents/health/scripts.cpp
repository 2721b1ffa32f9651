#include "agents/health/scripts.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "core/process/tree.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

constexpr off_t tailBytes = 4096;
constexpr std::size_t longestLine = 300;

std::string lastLineOf(const Descriptor& output) {
  struct stat status{};
  ::fstat(output.get(), &status);
  std::string tail(tailBytes, '\0');
  const auto count =
      ::pread(output.get(), tail.data(), tail.size(), std::max<off_t>(status.st_size - tailBytes, 0));
  tail.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  const std::vector<std::string> lines = split(trim(tail), "\r\n");
  return lines.empty() ? "" : std::string(trim(lines.back()).substr(0, longestLine));
}

Scripts::Outcome failedWith(std::string how, int status, const Descriptor& output) {
  std::string line = lastLineOf(output);
  return {line.empty() ? std::move(how) : how + ": " + line, status, std::move(line)};
}

}  // namespace

Scripts::Run::Run(Loop& loop, Descriptor processHandle, Descriptor outputFile, Done whenDone)
    : handle(std::move(processHandle)),
      output(std::move(outputFile)),
      done(std::move(whenDone)),
      ended(loop, handle.get()),
      limit(loop) {}

void Scripts::run(const std::string& program, std::vector<std::string> environment, const Done& done) {
  run({.executable = program, .environment = std::move(environment)}, done);
}

void Scripts::run(const ProcessPlan& plan, const Done& done) {
  pid_t pid = 0;
  try {
    // Not a pipe, which a daemon that the program starts would hold open.
    Descriptor output(::memfd_create("gangway-script", MFD_CLOEXEC));
    if (!output) throw systemError("cannot keep its output");
    pid = starter_.start(plan, {.output = output.get(), .error = output.get()});
    Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
    if (!handle) throw systemError("cannot watch its process");
    Run& run = runs_.try_emplace(pid, loop_, std::move(handle), std::move(output), done).first->second;
    run.ended.whenReadable([this, pid] { reap(pid); });
    run.limit.after(timeLimit_, [this, pid] { cutShort(pid); });
  } catch (const Error& failure) {
    if (pid > 0 && ::kill(pid, SIGKILL) == 0) ::waitpid(pid, nullptr, 0);
    done({.failure = fmt::format("did not start: {}", failure.what())});
  }
}

void Scripts::reap(pid_t pid) {
  int status = 0;
  if (::waitpid(pid, &status, WNOHANG) == 0)
    return runs_.at(pid).ended.whenReadable([this, pid] { reap(pid); });
  const auto fault = starter_.faultOf(pid);
  const auto entry = runs_.extract(pid);
  const Run& run = entry.mapped();
  if (!run.done) return;
  // The remedies in a fault's reason are a job's.
  if (fault && fault->errorNumber == ENOENT)
    return run.done({.failure = "did not start: it or its interpreter is not on this node; install it, or "
                                "correct its path under [health]"});
  if (fault) return run.done({.failure = "did not start: " + fault->reason});
  if (WIFSIGNALED(status))
    return run.done(failedWith(fmt::format("was killed by signal {}", WTERMSIG(status)), -1, run.output));
  const int code = WEXITSTATUS(status);
  run.done(code == 0 ? Outcome{.status = 0}
                     : failedWith(fmt::format("exited with status {}", code), code, run.output));
}

void Scripts::cutShort(pid_t pid) {
  Run& run = runs_.at(pid);
  signalTree(pid, SIGKILL);
  ::killpg(pid, SIGKILL);
  std::exchange(run.done, nullptr)(
      failedWith("ran past its time limit of " + formatDuration(timeLimit_), -1, run.output));
}

}  // namespace gangway::agent
