#include "agents/isolation/place.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agents/isolation/control_files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::isolation {
namespace {

constexpr std::string_view daemonsLeaf = "/gangway-daemons";
constexpr std::string_view ownCgroupRemedy =
    "run the agent from its systemd unit, or under \"systemd-run --user --scope -p Delegate=yes\"";

bool listHas(std::string_view list, std::string_view word) {
  return std::ranges::count(split(list, ", \n"), word) > 0;
}

// An empty `controller` means v2, here and below.
std::string ownPath(std::string_view memberships, std::string_view controller) {
  for (const std::string_view line : split(memberships, "\n")) {
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view listed = line.substr(first + 1, second - first - 1);
    if (controller.empty() ? listed.empty() : listHas(listed, controller))
      return std::string(line.substr(second + 1));
  }
  return "";
}

std::string unescapedMountField(const std::string& field) {
  return replaceAll(replaceAll(field, "\\040", " "), "\\134", "\\");
}

std::string ownDirectory(std::string_view mounts, std::string_view memberships, std::string_view controller) {
  enum Field : std::size_t { root = 3, mountPoint = 4 };
  const std::string own = ownPath(memberships, controller);
  std::string found;
  for (const std::string_view line : split(mounts, "\n")) {
    const auto dash = line.find(" - ");
    if (own.empty() || dash == std::string_view::npos) continue;
    const auto fields = split(line.substr(0, dash), " ");
    // The type, the source and the options.
    const auto system = split(line.substr(dash + 3), " ");
    if (fields.size() <= mountPoint || system.size() < 3) continue;
    if (controller.empty() ? system[0] != "cgroup2"
                           : system[0] != "cgroup" || !listHas(system[2], controller))
      continue;
    // A container may have only its own part of the tree mounted.
    const std::string top = fields[root] == "/" ? "" : unescapedMountField(fields[root]);
    if (!(own + "/").starts_with(top + "/") || own.starts_with("/..")) continue;
    found = unescapedMountField(fields[mountPoint]) + (own == "/" ? "" : own.substr(top.size()));
  }
  return found;
}

bool mayChange(const std::string& directory) {
  return ::access(directory.c_str(), W_OK) == 0;
}

void moveDaemonsAside(const std::string& cgroup) {
  const std::vector<pid_t> members = membersOf(cgroup);
  for (const pid_t member : members) {
    const std::string name = readControl(fmt::format("/proc/{}/comm", member));
    if (name.empty() || name.starts_with("gangway")) continue;
    throw Error(fmt::format("the agent shares its cgroup with other programs, such as {}; {}", name,
                            ownCgroupRemedy));
  }
  const std::string leaf = cgroup + std::string(daemonsLeaf);
  if (::mkdir(leaf.c_str(), 0755) != 0 && errno != EEXIST)
    throw systemError("cannot make the cgroup " + leaf);
  for (const pid_t member : members) tryWriteControl(leaf + "/cgroup.procs", std::to_string(member));
}

}  // namespace

std::vector<std::string> Place::directories() const {
  std::vector<std::string> all;
  for (const std::string& directory : {memory, cpuset, cpuacct, devices, freezer}) {
    if (!directory.empty() && std::ranges::count(all, directory) == 0) all.push_back(directory);
  }
  return all;
}

Place findPlace(std::string_view mounts, std::string_view memberships) {
  const auto find = [&](std::string_view controller) {
    return ownDirectory(mounts, memberships, controller);
  };
  const auto usable = [&](std::string_view controller) {
    const std::string directory = find(controller);
    return mayChange(directory) ? directory : "";
  };
  Place place{1, find("memory"), usable("cpuset"), usable("cpuacct"), usable("devices"), usable("freezer")};
  if (place.memory.empty()) {
    std::string own = find("");
    if (own.empty()) throw Error("no cgroup file system is mounted; mount cgroup2 at /sys/fs/cgroup");
    if (own.ends_with(daemonsLeaf)) own.resize(own.size() - daemonsLeaf.size());
    const std::string controllers = readControl(own + "/cgroup.controllers");
    if (!listHas(controllers, "memory"))
      throw Error(fmt::format("the agent's cgroup lacks the memory controller; {}", ownCgroupRemedy));
    place = {2, own, listHas(controllers, "cpuset") ? own : "", own, own, own};
  }
  if (mayChange(place.memory)) return place;
  if (errno == EROFS)
    throw Error("the cgroups are mounted read-only, as in most containers; mount them writable");
  throw Error(fmt::format("the agent may not change its cgroup; {}",
                          place.version == 2 ? ownCgroupRemedy : "run it as root"));
}

std::optional<MiB> memoryAllowed(std::string_view mounts, std::string_view memberships) {
  std::optional<MiB> lowest;
  const auto consider = [&lowest](std::int64_t bytes) {
    if (const MiB limit{bytes >> 20}; bytes > 0 && (!lowest || limit < *lowest)) lowest = limit;
  };
  if (const std::string own = ownDirectory(mounts, memberships, "memory"); !own.empty())
    consider(numberFor(readControl(own + "/memory.stat"), "hierarchical_memory_limit"));
  for (std::string own = ownDirectory(mounts, memberships, ""); !own.empty(); own.resize(own.rfind('/')))
    consider(numberIn(own + "/memory.max"));
  return lowest;
}

bool delegateControllers(const Place& place) {
  if (place.version != 2) return false;
  const std::string file = place.memory + "/cgroup.subtree_control";
  const std::string given = readControl(file);
  if (listHas(given, "memory") && (place.cpuset.empty() || listHas(given, "cpuset"))) return false;
  // A daemon that is just starting may fork between the listing and the move.
  constexpr int tries = 5;
  for (int done = 0; !tryWriteControl(file, place.cpuset.empty() ? "+memory" : "+memory +cpuset"); ++done) {
    if (errno != EBUSY || done == tries) throw systemError("cannot write to " + file);
    moveDaemonsAside(place.memory);
  }
  return true;
}

}  // namespace gangway::isolation
