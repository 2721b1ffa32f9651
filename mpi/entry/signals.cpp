#include "mpi/entry/signals.hpp"

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <string>

#include "core/os/files.hpp"
#include "core/process/launchers.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

// An mpirun, or a "gangway run" that waits for its step. It would die of the signal, or pass on a second one.
bool onlyWaitsForRanks(pid_t process) {
  std::error_code failure;
  const std::string program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process), failure);
  return program.starts_with(siblingProgram("gangway")) ||
         (isLauncher(process) && !childrenOf(process).empty());
}

// `root` and its descendants, without the ranks of other steps that are among those.
void addOwnTree(pid_t root, const std::set<pid_t>& roots, std::vector<pid_t>& found) {
  for (std::vector<pid_t> pending{root}; !pending.empty();) {
    found.push_back(pending.back());
    pending.pop_back();
    for (const pid_t child : childrenOf(found.back())) {
      if (!roots.contains(child)) pending.push_back(child);
    }
  }
}

}  // namespace

std::size_t signalRanks(const std::vector<RankProcess>& running, const stream::SignalRequest& request) {
  if (request.signal <= 0 || request.signal >= NSIG)
    throw Error(fmt::format("there is no signal {}", request.signal));
  std::set<pid_t> roots;
  for (const RankProcess& process : running) roots.insert(process.pid);
  // All are chosen first, since a parent that dies hands its children to another.
  std::vector<pid_t> targets;
  std::size_t ranks = 0;
  for (const RankProcess& process : running) {
    if (request.step.value_or(process.step) != process.step) continue;
    if (request.rank.value_or(process.rank) != process.rank) continue;
    if (request.stepsOnly && process.step == 0) continue;
    std::vector<pid_t> own;
    request.firstOnly ? own.push_back(process.pid) : addOwnTree(process.pid, roots, own);
    if (request.signal != SIGKILL) std::erase_if(own, onlyWaitsForRanks);
    if (!own.empty()) ++ranks;
    targets.insert(targets.end(), own.begin(), own.end());
  }
  for (const pid_t target : targets) ::kill(target, request.signal);
  return ranks;
}

}  // namespace gangway::mpi
