#include "core/process/tree.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::vector<pid_t> pidsAmong(const std::vector<std::string>& words) {
  std::vector<pid_t> pids;
  for (const std::string& word : words) {
    if (const auto number = parseInteger(word)) pids.push_back(static_cast<pid_t>(*number));
  }
  return pids;
}

// For kernels built without CONFIG_PROC_CHILDREN.
std::vector<pid_t> childrenByScan(pid_t parent) {
  const std::string line = fmt::format("\nPPid:\t{}\n", parent);
  std::vector<pid_t> pids = pidsAmong(namesIn("/proc"));
  std::erase_if(pids, [&](pid_t pid) {
    return readIfThere(fmt::format("/proc/{}/status", pid)).find(line) == std::string::npos;
  });
  return pids;
}

std::vector<pid_t> treeOf(pid_t root) {
  std::vector<pid_t> tree = descendantsOf(root);
  tree.insert(tree.begin(), root);
  return tree;
}

Duration durationOf(timeval time) {
  return std::chrono::seconds(time.tv_sec) + Duration((time.tv_usec + 500) / 1000);
}

Usage usageOf(const rusage& usage) {
  return {durationOf(usage.ru_utime), durationOf(usage.ru_stime), MiB{(usage.ru_maxrss + 1023) / 1024}};
}

}  // namespace

std::vector<pid_t> childrenOf(pid_t parent) {
  static const bool listed = ::access("/proc/thread-self/children", R_OK) == 0;
  if (!listed) return childrenByScan(parent);
  std::string children;
  for (const std::string& thread : namesIn(fmt::format("/proc/{}/task", parent))) {
    children += readIfThere(fmt::format("/proc/{}/task/{}/children", parent, thread));
  }
  return pidsAmong(split(children, " "));
}

std::vector<pid_t> descendantsOf(pid_t root) {
  std::vector<pid_t> found = childrenOf(root);
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const pid_t child : childrenOf(found[next])) found.push_back(child);
  }
  return found;
}

void signalTree(pid_t root, int signal) {
  // Listed first, since a parent that dies hands its children to another.
  for (const pid_t pid : treeOf(root)) ::kill(pid, signal);
}

Usage measureTree(pid_t root) {
  // In /proc/PID/stat, counted from the field after the name.
  enum Field : std::size_t { user = 11, system, childrensUser, childrensSystem, residentPages = 21 };
  std::int64_t userTicks = 0;
  std::int64_t systemTicks = 0;
  std::int64_t pages = 0;
  for (const pid_t pid : treeOf(root)) {
    const std::string stat = readIfThere(fmt::format("/proc/{}/stat", pid));
    const std::vector<std::string> fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), " ");
    if (fields.size() <= residentPages) continue;
    const auto number = [&fields](Field field) { return parseInteger(fields[field]).value_or(0); };
    userTicks += number(user) + number(childrensUser);
    systemTicks += number(system) + number(childrensSystem);
    pages += number(residentPages);
  }
  const std::int64_t ticksPerSecond = ::sysconf(_SC_CLK_TCK);
  return {Duration(userTicks * 1000 / ticksPerSecond), Duration(systemTicks * 1000 / ticksPerSecond),
          MiB{(pages * ::getpagesize()) >> 20}};
}

Usage killDescendants(Duration timeout) {
  Usage total;
  Duration lastDeath = timeSinceBoot();
  // A process hands its children over before it can be reaped, so the listing after that finds them.
  for (auto children = childrenOf(::getpid()); !children.empty(); children = childrenOf(::getpid())) {
    for (const pid_t child : children) signalTree(child, SIGKILL);
    awaitEnd(children.front(), std::min(timeout, Duration(100)));
    while (const auto child = reapChild()) {
      total = {total.userCpu + child->usage.userCpu, total.systemCpu + child->usage.systemCpu,
               total.peakMemory + child->usage.peakMemory};
      lastDeath = timeSinceBoot();
    }
    if (timeSinceBoot() - lastDeath >= timeout) break;
  }
  return total;
}

bool awaitEnd(pid_t process, Duration timeout) {
  const Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
  if (!handle) return errno == ESRCH;
  return awaitReady(handle.get(), POLLIN, timeout);
}

std::vector<pid_t> processesWithVariable(std::string_view prefix) {
  const std::string entry = '\0' + std::string(prefix);
  std::vector<pid_t> pids = pidsAmong(namesIn("/proc"));
  std::erase_if(pids, [&](pid_t pid) {
    const std::string environment = '\0' + readIfThere(fmt::format("/proc/{}/environ", pid));
    return pid == ::getpid() || environment.find(entry) == std::string::npos;
  });
  return pids;
}

std::optional<Reaped> reapChild() {
  int status = 0;
  rusage usage{};
  pid_t pid = 0;
  // A process that another thread traces reports its stops here too.
  while ((pid = ::wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0 && WIFSTOPPED(status)) continue;
  if (pid <= 0) return std::nullopt;
  const bool signalled = WIFSIGNALED(status);
  return Reaped{pid,
                {.kind = signalled ? Exit::Kind::signalled : Exit::Kind::exited,
                 .code = signalled ? WTERMSIG(status) : WEXITSTATUS(status),
                 .unixMicroseconds = unixMicrosecondsNow()},
                usageOf(usage)};
}

std::int64_t unixMicrosecondsNow() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace gangway
