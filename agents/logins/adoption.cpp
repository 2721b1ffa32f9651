#include "agents/logins/adoption.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "agents/isolation/cgroups.hpp"
#include "agents/isolation/control_files.hpp"
#include "agents/keeper/messages.hpp"
#include "core/os/pid_lock.hpp"
#include "core/process/tree.hpp"
#include "core/text/key_lines.hpp"
#include "core/text/strings.hpp"

namespace gangway::logins {

std::optional<pid_t> latestJobOf(uid_t user, const Home& home, const std::string& node) {
  const auto keeper = pidLockHolder(home.keeperLock(node));
  if (keeper <= 0) return std::nullopt;
  std::optional<pid_t> latest;
  // The kernel lists them as they were started.
  for (const pid_t child : childrenOf(*keeper)) {
    const std::string status = isolation::readControl(fmt::format("/proc/{}/status", child));
    const std::vector<std::string> ids = split(valueIn(status, "Uid", ':'), " \t");
    if (!ids.empty() && parseInteger(ids.front()) == std::int64_t{user}) latest = child;
  }
  return latest;
}

bool adopt(pid_t login, pid_t job, const Home& home, const std::string& node) {
  const std::string record = keeper::cgroupRecord(home.agentDirectory(node));
  const std::vector<std::string> cgroups = isolation::cgroupsHolding(record, job);
  if (cgroups.empty()) return isolation::readControl(record).empty();
  for (const std::string& cgroup : cgroups)
    isolation::writeControl(cgroup + "/cgroup.procs", std::to_string(login));
  // If the job is still there, the keeper has yet to look at its cgroup, and will find the login.
  return std::ranges::count(isolation::membersOf(cgroups.front()), job) > 0;
}

}  // namespace gangway::logins
