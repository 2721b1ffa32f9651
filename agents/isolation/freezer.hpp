// The kernel's freezer: a v2 cgroup, or a v1 cgroup of the freezer controller. Frozen processes run none of
// their own code, and no signal wakes them.
#pragma once

#include <string>

namespace gangway::isolation {

// Neither waits. False if the cgroup has no freezer.
bool freezeCgroup(const std::string& cgroup);
bool thawCgroup(const std::string& cgroup);

// Kills all that is in the cgroup before any of it can run again, and leaves the cgroup thawed. Under v1,
// nothing else ends a frozen process: SIGKILL takes effect only at the thaw.
void killCgroup(const std::string& cgroup);

}  // namespace gangway::isolation
