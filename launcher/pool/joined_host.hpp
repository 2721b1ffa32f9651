// The daemons of one host of a real pool: its agents, and on a manager the negotiator. stopPool() stops them.
#pragma once

#include <string>
#include <vector>

#include "core/config/home.hpp"
#include "launcher/pool/daemon.hpp"

namespace gangway {

// In the order in which they start. Throws Error unless the caller owns the home.
std::vector<Daemon> hostDaemons(const Home& home);

// Starts those that are missing, and gives their names. An agent that cannot reach a negotiator is left
// trying, with a warning.
std::vector<std::string> startHost(const Home& home);

}  // namespace gangway
