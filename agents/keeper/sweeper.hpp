// Makes sure that no job outlives its keeper. The keeper's parent, the sweeper, only watches it. If the
// keeper dies, every job falls to it, and it kills them all before the next keeper can start.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/os/descriptor.hpp"

namespace gangway::keeper {

// Waits until nothing of an earlier keeper is left but what cannot be killed, then forks. Returns only in the
// child, which is to be the keeper, with those processes; the parent closes `keepersOwn`. Throws Error.
std::vector<pid_t> forkUnderSweeper(const std::string& agentDirectory, Descriptor& keepersOwn);

}  // namespace gangway::keeper
