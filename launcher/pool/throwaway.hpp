// Runs a command against a pool that exists only for it.
#pragma once

#include <string>
#include <vector>

#include "launcher/pool/local_pool.hpp"

namespace gangway {

// The command finds the pool through GANGWAY_HOME, and this `gangway` first on its PATH. Returns its status
// as a shell would. The pool is stopped and its home deleted however the command ends.
int runWithThrowawayPool(const PoolOptions& options, std::vector<std::string> command);

}  // namespace gangway
