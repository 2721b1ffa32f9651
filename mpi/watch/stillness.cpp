#include "mpi/watch/stillness.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::watch {
namespace {

using inspection::Activity;

// A thread or a script that uses less of a core than one part in so many only keeps watch.
constexpr int idleParts = 20;
// A subnet manager's sweeps are fewer.
constexpr std::int64_t idlePacketsInSecond = 20;
constexpr std::size_t hashedStackBytes = std::size_t{64} << 10;
// Of each shared mapping, and of those in use in all of a rank's.
constexpr std::uint64_t mostScannedPages = 65'536;
constexpr std::size_t mostHashedPages = 4'096;

void mix(std::uint64_t& hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 1;
}

void mix(std::uint64_t& hash, const std::string& bytes) {
  mix(hash, std::hash<std::string>()(bytes));
}

// Only pages that the process has touched are read, since reading another would allocate it.
void mixSharedMemory(std::uint64_t& hash, pid_t process) {
  const Descriptor pageMap(::open(fmt::format("/proc/{}/pagemap", process).c_str(), O_RDONLY | O_CLOEXEC));
  const auto pageBytes = static_cast<std::uint64_t>(::getpagesize());
  std::size_t hashed = 0;
  for (const Mapping& mapping : mappingsOf(process)) {
    const std::string& path = mapping.path;
    const bool device =
        path.starts_with("/dev/") && !path.starts_with("/dev/shm/") && !path.starts_with("/dev/zero");
    if (!mapping.sharedAndWritable || path.empty() || device) continue;
    std::vector<std::uint64_t> pages(std::min((mapping.end - mapping.begin) / pageBytes, mostScannedPages));
    constexpr std::size_t entryBytes = sizeof(std::uint64_t);
    if (::pread(pageMap.get(), pages.data(), pages.size() * entryBytes,
                static_cast<off_t>(mapping.begin / pageBytes * entryBytes)) < 0)
      continue;
    for (std::size_t page = 0; page < pages.size() && hashed < mostHashedPages; ++page) {
      if (pages[page] >> 63 == 0) continue;
      ++hashed;
      mix(hash, readMemory(process, mapping.begin + page * pageBytes, pageBytes));
    }
  }
}

std::int64_t packetsOfFabric() {
  const std::string devices = "/sys/class/infiniband/";
  std::int64_t packets = 0;
  for (const std::string& device : namesIn(devices)) {
    for (const std::string& port : namesIn(devices + device + "/ports")) {
      // Some drivers keep no such counter.
      const std::string file = fmt::format("{}{}/ports/{}/counters/port_rcv_packets", devices, device, port);
      packets += parseInteger(trim(readIfThere(file))).value_or(0);
    }
  }
  return packets;
}

bool readsInput(pid_t process, const ThreadState& state) {
  if (state.state != 'S') return false;
  const std::string file = procLink(process, fmt::format("fd/{}", state.arguments[0]));
  return state.arguments[0] == 0 || file.starts_with("socket:") || file.starts_with("/dev/") ||
         file.starts_with("anon_inode:");
}

}  // namespace

std::optional<Position> locate(Unwinder& unwinder, const Snapshot& snapshot, bool withNames) {
  const pid_t process = snapshot.process;
  Position position =
      positionOf(unwinder.unwind(snapshot, withNames), snapshot.state, readsInput(process, snapshot.state),
                 [&](const Frame& caller) { return unwinder.calleeOf(process, caller); });
  return position.place.frames.empty() ? std::nullopt : std::optional(std::move(position));
}

std::optional<Position> locate(Unwinder& unwinder, pid_t process, pid_t thread, bool withNames) {
  const auto snapshot = takeSnapshot(process, thread);
  return snapshot ? locate(unwinder, *snapshot, withNames) : std::nullopt;
}

std::optional<std::uint64_t> Stillness::stateOfRank(const RankTree& tree,
                                                    const std::vector<ThreadTimes>& busy) {
  const pid_t process = tree.mpiProcess;
  std::vector<pid_t> threads{process};
  for (const ThreadTimes& thread : busy) {
    if (thread.process != process) return std::nullopt;
    if (thread.thread != process) threads.push_back(thread.thread);
  }
  // The program may be waiting for a child that sleeps.
  for (const pid_t other : tree.processes) {
    const ThreadState state = other > process ? stateOf(other, other) : ThreadState{};
    if (activityInKernel(state, readsInput(other, state)) == Activity::sleeping) return std::nullopt;
  }
  std::uint64_t hash = 0;
  for (const pid_t thread : threads) {
    const auto position = locate(unwinder_, process, thread, tree.builtInMpi);
    if (!position) return std::nullopt;
    const Activity activity = position->place.activity;
    const bool inMpi = activity == Activity::waitingInMpi || activity == Activity::pollingMpi;
    if ((thread != process && !position->own) || (position->inOpenMp && !inMpi)) continue;
    if (activity == Activity::computing || activity == Activity::sleeping) return std::nullopt;
    waits_ = waits_ || inMpi;
    if (!position->own) continue;
    mix(hash, position->own->address);
    mix(hash, position->own->registers);
    mix(hash, readMemory(process, position->own->stackPointer, hashedStackBytes));
  }
  for (const TcpConnection& connection : connectionsOf(process, openFilesOf(process)))
    mix(hash, static_cast<std::uint64_t>(connection.bytesReceived + connection.bytesSent));
  mixSharedMemory(hash, process);
  return hash;
}

Stillness::Change Stillness::compare(const RankTree& tree) {
  const auto [entry, isNew] = traces_.try_emplace(tree.processes.front());
  const Trace before = std::exchange(entry->second, {.at = timeSinceBoot()});
  Trace& now = entry->second;
  const Duration least = std::max((now.at - before.at) / idleParts, Duration(10));
  std::vector<ThreadTimes> busy;
  for (const pid_t process : tree.processes) {
    const ProcessCounters counters = countersOf(process);
    now.cpuTime += counters.cpuTime + counters.reapedCpuTime;
    if (tree.mpiProcess == 0) continue;
    mix(now.counters, static_cast<std::uint64_t>(counters.bytesRead + counters.bytesWritten));
    mix(now.counters, static_cast<std::uint64_t>(counters.residentBytes + process));
    for (const ThreadTimes& thread : threadsOf(process)) {
      const auto wanted = now.ran[thread.thread] = thread.ran + thread.queued;
      const auto earlier = before.ran.find(thread.thread);
      if (earlier != before.ran.end() ? wanted - earlier->second > least
                                      : stateOf(process, thread.thread).state == 'R')
        busy.push_back(thread);
    }
  }
  if (isNew && tree.mpiProcess == 0) return Change::unknown;
  // A script that only sleeps and polls, as wrappers do in their idle slots, does no work.
  if (tree.mpiProcess == 0) return now.cpuTime - before.cpuTime > least ? Change::moved : Change::none;
  if (!isNew && now.counters != before.counters) return Change::moved;
  try {
    now.state = stateOfRank(tree, busy);
  } catch (const Error&) {
    // Ignored: a rank that cannot be traced, as under a debugger, counts as moving.
  }
  if (!now.state) return Change::moved;
  return !before.state ? Change::unknown : now.state == before.state ? Change::none : Change::moved;
}

void Stillness::reset() {
  still_ = {};
  waits_ = false;
  lookedAt_ = timeSinceBoot();
  const pid_t kept = witness_ ? witness_->processes.front() : 0;
  std::erase_if(traces_, [kept](const auto& entry) { return entry.first != kept; });
}

bool Stillness::stillMoves() {
  if (!witness_) return false;
  const bool same =
      std::ranges::all_of(witness_->processes, [](pid_t pid) { return !procLink(pid, "exe").empty(); });
  if (same && compare(*witness_) == Change::moved) {
    reset();
    return true;
  }
  witness_.reset();
  return false;
}

void Stillness::look(const std::vector<RankTree>& trees, Duration longestStep) {
  const Duration step = timeSinceBoot() - lookedAt_;
  waits_ = false;
  bool known = true;
  for (const RankTree& tree : trees) {
    const Change change = compare(tree);
    known = known && change == Change::none;
    if (change != Change::moved) continue;
    witness_ = tree;
    return reset();
  }
  std::erase_if(traces_, [&](const auto& entry) { return entry.second.at < lookedAt_ + step; });
  const std::int64_t packets = packetsOfFabric();
  const bool quiet =
      packets - std::exchange(fabricPackets_, packets) <= idlePacketsInSecond * step.count() / 1000;
  still_ = known && quiet ? still_ + std::min(step, longestStep) : Duration{};
  lookedAt_ += step;
}

}  // namespace gangway::watch
