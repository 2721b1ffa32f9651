// Makes sure that no job outlives its keeper. The keeper's parent, the sweeper, only waits. If the keeper
// dies, every job falls to it, and it kills them all before the next keeper can start.
#pragma once

#include <string>

#include "core/os/descriptor.hpp"

namespace gangway::keeper {

// Waits until nothing of an earlier keeper is left, then forks. Returns only in the child, which is to be the
// keeper; the parent closes `keepersOwn`. Throws Error.
void forkUnderSweeper(const std::string& agentDirectory, Descriptor& keepersOwn);

}  // namespace gangway::keeper
