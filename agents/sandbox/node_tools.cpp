#include "agents/sandbox/node_tools.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

// A process that waits in a broken driver does not die of SIGKILL.
constexpr Duration toolKillTimeout = std::chrono::seconds(10);

std::string endOfOutput(const Descriptor& output, off_t bytes) {
  std::string text(static_cast<std::size_t>(bytes), '\0');
  const off_t start = std::max<off_t>(::lseek(output.get(), 0, SEEK_END) - bytes, 0);
  const ssize_t size = ::pread(output.get(), text.data(), text.size(), start);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return text;
}

std::string lastWordsIn(const Descriptor& output) {
  std::string text = endOfOutput(output, 1000);
  // Apptainer marks the cause so.
  if (const std::size_t fatal = text.rfind("FATAL:"); fatal != std::string::npos)
    text.erase(0, text.find(':', fatal) + 1);
  return join(split(text, " \t\r\n"), " ");
}

}  // namespace

std::string findTool(std::string_view name) {
  for (const std::string& folder : split(ownVariable("PATH") + ":" + systemPath, ":")) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (folder.starts_with('/') && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

WhyStop stopAfter(Duration time) {
  return [time, deadline = timeSinceBoot() + time]() -> std::optional<std::string> {
    if (timeSinceBoot() < deadline) return std::nullopt;
    return fmt::format("it did not end in {} s", time / std::chrono::seconds(1));
  };
}

std::string runTool(const ProcessPlan& plan, const WhyStop& whyStop) {
  const Descriptor output(::memfd_create("gangway-tool", MFD_CLOEXEC));
  if (!output) throw systemError("cannot keep the output of " + plan.executable);
  Starter starter;
  const pid_t pid =
      starter.start(plan, {.output = output.get(), .error = output.get(), .killPriority = 1000});
  const Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  std::optional<std::string> reason;
  if (!handle) reason = systemError("cannot watch " + plan.executable).what();
  while (!reason && !awaitReady(handle.get(), POLLIN, Duration(200))) reason = whyStop();
  signalTree(pid, SIGKILL);
  ::killpg(pid, SIGKILL);
  int status = 0;
  if (!handle || awaitReady(handle.get(), POLLIN, toolKillTimeout)) ::waitpid(pid, &status, 0);
  if (reason) throw Error(*reason);
  if (const auto fault = starter.faultOf(pid)) throw Error(fault->reason.substr(0, fault->reason.find(';')));
  if (status != 0) throw Error(lastWordsIn(output));
  return endOfOutput(output, 64 << 10);
}

}  // namespace gangway::agent
