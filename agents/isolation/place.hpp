// Where jobs' cgroups are made: beneath the cgroup that the agent was started in.
//
// Under v2, a cgroup that gives controllers to its children may hold no process itself. So Gangway's daemons
// move into one child, `gangway-daemons`, and a daemon that finds itself there takes the parent for its own.
// A cgroup that holds anyone else's process is left as it is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::isolation {

struct Place {
  std::uint32_t version = 0;
  // Each controller's directory, or nothing where it is not to be had. Under v2 they are all the same.
  std::string memory;
  std::string cpuset;
  std::string cpuacct;
  std::string devices;
  std::string freezer;

  // Each of them once.
  std::vector<std::string> directories() const;
};

// From the text of /proc/self/mountinfo and /proc/self/cgroup: the version that has the memory controller.
// Changes nothing. Throws Error, with the remedy.
Place findPlace(std::string_view mounts, std::string_view memberships);

// From the same texts: the lowest limit of the process's cgroup and those above it, as in a container.
std::optional<MiB> memoryAllowed(std::string_view mounts, std::string_view memberships);

// Under v2, gives the controllers to the children. False if they had them already. Throws Error.
bool delegateControllers(const Place& place);

}  // namespace gangway::isolation
