#include "agents/isolation/cgroups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

#include "agents/isolation/control_files.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::isolation {
namespace {

constexpr Duration spareLife = std::chrono::seconds(1);
constexpr std::size_t mostSpares = 256;
constexpr std::string_view cgroupMark = "gangway-";

std::vector<std::string> recordedCgroups(const std::string& record) {
  std::vector<std::string> found;
  for (const std::string& line : split(readControl(record), "\n")) {
    const std::string parent = line.substr(0, line.rfind('/') + 1);
    const std::string prefix = line.substr(parent.size());
    // A line that was cut short must not stand for other keepers' cgroups.
    if (!prefix.starts_with(cgroupMark) || !prefix.ends_with('+')) continue;
    for (const std::string& name : namesIn(parent)) {
      if (name.starts_with(prefix)) found.push_back(parent + name);
    }
  }
  return found;
}

}  // namespace

std::vector<std::string> cgroupsHolding(const std::string& record, pid_t process) {
  std::vector<std::string> cgroups;
  for (const std::string& cgroup : recordedCgroups(record)) {
    cgroups.push_back(cgroup);
    for (const std::string& name : namesIn(cgroup)) {
      if (name.starts_with(cgroupMark)) cgroups.push_back(fmt::format("{}/{}", cgroup, name));
    }
  }
  std::erase_if(cgroups,
                [&](const auto& cgroup) { return std::ranges::count(membersOf(cgroup), process) == 0; });
  return cgroups;
}

std::vector<pid_t> removeLeftovers(const std::string& record, Duration timeout) {
  std::vector<std::string> left = recordedCgroups(record);
  const Duration deadline = timeSinceBoot() + timeout;
  for (std::erase_if(left, tearDown); !left.empty() && timeSinceBoot() < deadline;
       std::erase_if(left, tearDown))
    std::this_thread::sleep_for(Duration(5));
  if (left.empty()) ::unlink(record.c_str());
  std::vector<pid_t> survivors;
  for (const std::string& cgroup : left) {
    std::ranges::copy(membersOf(cgroup), std::back_inserter(survivors));
    for (const std::string& name : namesIn(cgroup))
      std::ranges::copy(membersOf(fmt::format("{}/{}", cgroup, name)), std::back_inserter(survivors));
  }
  return survivors;
}

Cgroups::Cgroups(const std::string& node, std::string record)
    : record_(std::move(record)),
      prefix_(fmt::format("{}{}-{:08x}+", cgroupMark, node, randomNumber() >> 32)) {
  try {
    setUp();
  } catch (const Error& failure) {
    ability_ = {.obstacle = failure.what()};
  }
}

void Cgroups::setUp() {
  doomed_ = recordedCgroups(record_);
  if (!doomed_.empty()) nextTidy_ = timeSinceBoot();
  place_ = findPlace(readControl("/proc/self/mountinfo"), readControl("/proc/self/cgroup"));
  delegateControllers(place_);
  std::vector<std::string> lines = split(readControl(record_), "\n");
  for (const std::string& directory : place_.directories())
    lines.push_back(fmt::format("{}/{}", directory, prefix_));
  replaceFile(record_, join(lines, "\n") + "\n");
  node_ = NodeCgroup(place_, prefix_ + "jobs");

  // Only a trial tells what the kernel, and a container around the agent, allow.
  const MiB some{64};
  discard(create({.memory = some}));
  try {
    discard(create({.memory = some, .denied = {Device{1, 1}}}));
  } catch (const Error&) {
    place_.devices.clear();
  }
  ability_ = {place_.version, !place_.cpuset.empty(), !place_.devices.empty()};
}

Cgroups::~Cgroups() {
  if (!record_.empty()) removeLeftovers(record_, Duration(200));
}

Cgroup Cgroups::create(Limits limits) {
  Place parent = node_.inside();
  if (place_.devices.empty()) parent.devices.clear();
  Cgroup cgroup(parent, prefix_ + std::to_string(++made_), std::move(limits));
  try {
    cgroup.create();
  } catch (const Error&) {
    discard(cgroup);
    throw;
  }
  return cgroup;
}

std::optional<Cgroup> Cgroups::acquire(Limits limits) {
  if (ability_.version == 0) return std::nullopt;
  const auto spare =
      std::ranges::find_if(spares_, [&](const Spare& one) { return one.cgroup.limits() == limits; });
  Cgroup cgroup = spare == spares_.end() ? create(std::move(limits)) : std::move(spare->cgroup);
  if (spare != spares_.end()) spares_.erase(spare);
  node_.admit(cgroup.limits());
  return cgroup;
}

bool Cgroups::release(Cgroup cgroup, bool empty) {
  node_.dismiss(cgroup.limits());
  if (!empty || spares_.size() == mostSpares || !cgroup.clean()) {
    discard(cgroup);
    return false;
  }
  const Duration now = timeSinceBoot();
  spares_.push_back({std::move(cgroup), now});
  if (!nextTidy_) nextTidy_ = now + spareLife;
  return true;
}

void Cgroups::discard(const Cgroup& cgroup) {
  for (std::string& directory : cgroup.directories()) {
    if (!tearDown(directory)) doomed_.push_back(std::move(directory));
  }
  if (!doomed_.empty() && !nextTidy_) nextTidy_ = timeSinceBoot() + spareLife;
}

void Cgroups::tidy() {
  const Duration now = timeSinceBoot();
  if (!nextTidy_ || now < *nextTidy_) return;
  std::erase_if(doomed_, tearDown);
  for (; !spares_.empty() && spares_.front().since + spareLife <= now; spares_.pop_front())
    discard(spares_.front().cgroup);
  nextTidy_ = spares_.empty() && doomed_.empty() ? std::nullopt : std::optional(now + spareLife);
}

bool Cgroups::reclaimControllers() {
  if (ability_.version == 0 || !delegateControllers(place_)) return false;
  for (const Spare& spare : std::exchange(spares_, {})) discard(spare.cgroup);
  node_.restore();
  return true;
}

}  // namespace gangway::isolation
