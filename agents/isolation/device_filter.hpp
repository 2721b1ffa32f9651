// Keeps a v2 cgroup's processes from some devices. That version has no file for it, but runs a BPF program at
// each open().
#pragma once

#include <string>
#include <vector>

#include "agents/isolation/limits.hpp"

namespace gangway::isolation {

// Holds for as long as the cgroup exists, on top of what its ancestors forbid. Needs root. Throws Error.
void denyDevices(const std::string& cgroup, const std::vector<Device>& denied);

}  // namespace gangway::isolation
