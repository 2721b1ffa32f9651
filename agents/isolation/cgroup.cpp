#include "agents/isolation/cgroup.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "agents/isolation/control_files.hpp"
#include "agents/isolation/device_filter.hpp"
#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway::isolation {
namespace {

// The kernel charges in batches, and frees its own objects late.
constexpr MiB accountingSlack{2};

MiB roundedUp(std::int64_t bytes) {
  return {(bytes + (1 << 20) - 1) >> 20};
}

}  // namespace

Cgroup::Cgroup(const Place& parent, const std::string& name, Limits limits) : limits_(std::move(limits)) {
  const auto beneath = [&name](const std::string& directory, bool needed = true) {
    return needed && !directory.empty() ? directory + "/" + name : "";
  };
  // Under v1, a cpuset that shares its hierarchy with another controller must be set up in any case.
  const bool sharedCpuset =
      parent.version == 1 && (parent.cpuset == parent.memory || parent.cpuset == parent.cpuacct ||
                              parent.cpuset == parent.devices || parent.cpuset == parent.freezer);
  own_ = {parent.version,
          beneath(parent.memory),
          beneath(parent.cpuset, !limits_.threads.empty() || sharedCpuset),
          beneath(parent.cpuacct),
          beneath(parent.devices, !limits_.denied.empty()),
          beneath(parent.freezer)};
}

void Cgroup::create() {
  for (const std::string& directory : directories()) {
    if (::mkdir(directory.c_str(), 0755) != 0) throw systemError("cannot make the cgroup " + directory);
  }
  applyLimits();
  if (!unified()) {
    parentsOoms_ = OomCounter(own_.memory + "/..");
    ownOoms_ = OomCounter(own_.memory);
  }
  if (own_.devices.empty()) return;
  if (unified()) return denyDevices(own_.devices, limits_.denied);
  for (const Device& device : limits_.denied)
    writeControl(own_.devices + "/devices.deny",
                 fmt::format("c {}:{} rwm", device.majorNumber, device.minorNumber));
}

void Cgroup::applyLimits() const {
  const std::string bytes = std::to_string(limits_.memory.count << 20);
  // The files for swap are missing where the kernel does not account for it.
  if (unified()) {
    writeControl(own_.memory + "/memory.max", bytes);
    tryWriteControl(own_.memory + "/memory.swap.max", "0");
    writeControl(own_.memory + "/memory.oom.group", limits_.killLargestOnly ? "0" : "1");
  } else {
    writeControl(own_.memory + "/memory.limit_in_bytes", bytes);
    tryWriteControl(own_.memory + "/memory.memsw.limit_in_bytes", bytes);
    tryWriteControl(own_.memory + "/memory.swappiness", "0");
    // A parent that makes its processes wait for memory would pass that on.
    tryWriteControl(own_.memory + "/memory.oom_control", "0");
  }
  if (own_.cpuset.empty()) return;
  const auto parents = [this](const char* list) {
    return readControl(own_.cpuset + "/../cpuset.effective_" + list);
  };
  if (!unified()) writeControl(own_.cpuset + "/cpuset.mems", parents("mems"));
  writeControl(own_.cpuset + "/cpuset.cpus", limits_.threads.empty()
                                                 ? parents("cpus")
                                                 : fmt::format("{}", fmt::join(limits_.threads, ",")));
}

std::vector<Descriptor> Cgroup::open(Handover& handover) const {
  std::vector<Descriptor> opened;
  if (unified()) {
    handover.cgroup = opened.emplace_back(openFile(own_.memory, O_RDONLY | O_DIRECTORY)).get();
    return opened;
  }
  for (const std::string& directory : directories())
    handover.cgroupTasks.push_back(opened.emplace_back(openFile(directory + "/tasks", O_WRONLY)).get());
  return opened;
}

Usage Cgroup::cpuSinceCreation() const {
  if (own_.cpuacct.empty()) return {};
  if (unified()) {
    const std::string stat = readControl(own_.cpuacct + "/cpu.stat");
    return {Duration(numberFor(stat, "user_usec") / 1000), Duration(numberFor(stat, "system_usec") / 1000)};
  }
  // The sum is exact, but its parts come in clock ticks.
  const Duration sum(numberIn(own_.cpuacct + "/cpuacct.usage") / 1'000'000);
  const std::int64_t ticks = numberFor(readControl(own_.cpuacct + "/cpuacct.stat"), "system");
  const Duration system = std::min(sum, Duration(ticks * 1000 / ::sysconf(_SC_CLK_TCK)));
  return {sum - system, system};
}

Usage Cgroup::cpuOfAttempt(const Usage& sinceCreation) const {
  const Duration sum =
      sinceCreation.userCpu + sinceCreation.systemCpu - earlier_.userCpu - earlier_.systemCpu;
  const Duration system = std::max(std::min(sinceCreation.systemCpu - earlier_.systemCpu, sum), Duration{});
  return {std::max(sum - system, Duration{}), system};
}

Usage Cgroup::measure() const {
  Usage usage = cpuOfAttempt(cpuSinceCreation());
  const std::string stat = readControl(own_.memory + "/memory.stat");
  usage.peakMemory = roundedUp(unified() ? numberFor(stat, "anon") + numberFor(stat, "shmem")
                                         : numberFor(stat, "total_rss") + numberFor(stat, "total_shmem"));
  return usage;
}

std::int64_t Cgroup::kills() const {
  return numberFor(readControl(own_.memory + (unified() ? "/memory.events" : "/memory.oom_control")),
                   "oom_kill");
}

std::optional<MemoryKill> Cgroup::memoryKill() {
  if (kills() == 0) return std::nullopt;
  if (unified()) {
    // Before Linux 5.19 there is no such file, but the event says that the limit was reached.
    const MiB peak = roundedUp(numberIn(own_.memory + "/memory.peak"));
    const bool atOwnLimit = numberFor(readControl(own_.memory + "/memory.events"), "oom") > 0;
    return MemoryKill{atOwnLimit ? std::max(peak, limits_.memory) : peak, atOwnLimit};
  }
  const MiB peak = roundedUp(numberIn(own_.memory + "/memory.max_usage_in_bytes"));
  // The peak alone would mislead, since page cache takes any job that reads much to its limit. The kernel
  // tells the parent first, so the counts are read in the other order.
  const auto own = ownOoms_.count();
  const auto parents = parentsOoms_.count();
  return MemoryKill{peak, peak + accountingSlack >= limits_.memory && (!own || !parents || *own > *parents)};
}

void Cgroup::setKillPriority(int priority) const {
  for (const pid_t member : membersOf(own_.memory))
    tryWriteControl(fmt::format("/proc/{}/oom_score_adj", member), std::to_string(priority));
}

void Cgroup::settle(Usage& usage) {
  // Resident sizes include mapped files, and shared pages once for each process.
  usage.peakMemory = std::min(usage.peakMemory, limits_.memory);
  if (own_.cpuacct.empty()) return;
  const Usage now = cpuSinceCreation();
  const Usage own = cpuOfAttempt(now);
  usage.userCpu = own.userCpu;
  usage.systemCpu = own.systemCpu;
  earlier_ = now;
}

bool Cgroup::clean() const {
  const std::int64_t charged =
      numberIn(own_.memory + (unified() ? "/memory.current" : "/memory.usage_in_bytes"));
  // A login that joined the job is no descendant of the keeper's, and ends only when its cgroup is torn down.
  return roundedUp(charged) <= accountingSlack && kills() == 0 && membersOf(own_.memory).empty();
}

}  // namespace gangway::isolation
