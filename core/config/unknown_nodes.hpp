// A misspelt node in pool.toml is no error, since a node may join later, but its setting does nothing.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/config/pool_config.hpp"

namespace gangway {

// A warning for each setting that names nodes which are not among `nodes`.
std::vector<std::string> unknownNodeWarnings(const PoolConfig& config, const std::set<std::string>& nodes);

}  // namespace gangway
