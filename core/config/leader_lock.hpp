// How a negotiator shows the commands on its host that it leads.
#pragma once

#include <string>

#include "core/config/home.hpp"

namespace gangway {

// A pid lock, held for as long as it leads. The file has its epoch.
inline std::string leaderLock(const Home& home) {
  return home.negotiatorDirectory() + "/leader.lock";
}

}  // namespace gangway
