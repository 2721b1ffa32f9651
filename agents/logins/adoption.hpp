// Finds a user's job on this node, and puts a login into it. It asks no daemon, so it works while the agent
// or the manager is away. It takes root, and throws Error.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/config/home.hpp"

namespace gangway::logins {

// The first process of the user's latest job here.
std::optional<pid_t> latestJobOf(uid_t user, const Home& home, const std::string& node);

// Moves `login` into that job's cgroups, if the node has any. What it starts from then on is limited,
// measured and killed with the job. False if the job has ended meanwhile.
bool adopt(pid_t login, pid_t job, const Home& home, const std::string& node);

}  // namespace gangway::logins
