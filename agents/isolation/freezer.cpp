#include "agents/isolation/freezer.hpp"

#include <csignal>
#include <set>

#include "agents/isolation/control_files.hpp"

namespace gangway::isolation {

bool freezeCgroup(const std::string& cgroup) {
  return tryWriteControl(cgroup + "/cgroup.freeze", "1") ||
         tryWriteControl(cgroup + "/freezer.state", "FROZEN");
}

bool thawCgroup(const std::string& cgroup) {
  return tryWriteControl(cgroup + "/cgroup.freeze", "0") ||
         tryWriteControl(cgroup + "/freezer.state", "THAWED");
}

void killCgroup(const std::string& cgroup) {
  // Freezing takes a moment, in which a process may still fork. One that has been sent SIGKILL cannot.
  std::set<pid_t> killed;
  for (bool found = true; found;) {
    found = false;
    for (const pid_t member : membersOf(cgroup)) {
      if (!killed.insert(member).second) continue;
      ::kill(member, SIGKILL);
      found = true;
    }
  }
  thawCgroup(cgroup);
}

}  // namespace gangway::isolation
