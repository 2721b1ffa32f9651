#include "agents/isolation/stopped_trees.hpp"

#include <fmt/core.h>

#include <csignal>
#include <string>
#include <thread>
#include <utility>

#include "agents/isolation/control_files.hpp"
#include "core/os/system.hpp"
#include "core/process/tree.hpp"
#include "core/text/key_lines.hpp"

namespace gangway::isolation {
namespace {

// A process that has not stopped by then waits for a core or a disk. The signal is pending, so it runs no
// more of its own code all the same.
constexpr Duration stopTimeout{200};

// As `ps` shows it; 'X' once the process has gone.
char stateOf(pid_t process) {
  const std::string state = valueIn(readControl(fmt::format("/proc/{}/status", process)), "State", ':');
  return state.empty() ? 'X' : state.front();
}

bool isAwake(pid_t process) {
  const char state = stateOf(process);
  return state == 'R' || state == 'S';
}

std::vector<pid_t> leavesFirst(pid_t root) {
  std::vector<pid_t> tree{root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const pid_t child : childrenOf(tree[next])) tree.push_back(child);
  }
  return {tree.rbegin(), tree.rend()};
}

}  // namespace

void StoppedTrees::stop(const std::vector<pid_t>& roots) {
  const Duration deadline = timeSinceBoot() + stopTimeout;
  // A process that exits meanwhile hands its children to the root, whose list has been read by then. So the
  // trees are gone through until they hold nothing new.
  for (bool found = true; found;) {
    found = false;
    // Each process with its root.
    std::vector<std::pair<pid_t, pid_t>> level;
    level.reserve(roots.size());
    for (const pid_t root : roots) level.emplace_back(root, root);
    while (!level.empty()) {
      for (const auto& [process, root] : level) {
        if (stateOf(process) == 'T' || ::kill(process, SIGSTOP) != 0) continue;
        found = stopped_[root].insert(process).second || found;
      }
      for (const auto& [process, root] : std::exchange(level, {})) {
        while (timeSinceBoot() < deadline && isAwake(process)) std::this_thread::sleep_for(Duration(1));
        for (const pid_t child : childrenOf(process)) level.emplace_back(child, root);
      }
    }
  }
}

void StoppedTrees::resume(pid_t root) {
  const auto stopped = stopped_.extract(root);
  if (!stopped) return;
  for (const pid_t process : leavesFirst(root)) {
    if (stopped.mapped().contains(process)) ::kill(process, SIGCONT);
  }
}

void StoppedTrees::kill(pid_t root) {
  stopped_.erase(root);
  for (const pid_t process : leavesFirst(root)) ::kill(process, SIGKILL);
}

}  // namespace gangway::isolation
