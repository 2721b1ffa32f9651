#include "mpi/watch/rank_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/text/stable_hash.hpp"
#include "core/text/strings.hpp"

namespace gangway::watch {
namespace {

// The share of a core from which a thread counts as busy.
constexpr double busyDemand = 0.2;
constexpr std::size_t mostSampledThreads = 4;

// Among equals the last, which is the furthest from the script that started it.
pid_t mainProcessOf(const RankTree& tree) {
  if (tree.mpiProcess != 0) return tree.mpiProcess;
  return *std::max_element(tree.processes.rbegin(), tree.processes.rend(), [](pid_t a, pid_t b) {
    constexpr Duration trifle{100};
    return countersOf(a).cpuTime / trifle < countersOf(b).cpuTime / trifle;
  });
}

// Many programs are linked with MPI through a library, and never start it.
bool hasStartedMpi(const RankTree& tree, MpiLinkage linkage) {
  bool callsIt = linkage != MpiLinkage::none;
  bool setUp = false;
  for (const Mapping& mapping : mappingsOf(tree.mpiProcess)) {
    callsIt = callsIt || mapping.path.find("/mpi4py/MPI.") != std::string::npos;
    setUp = setUp || mapping.sharedAndWritable || mapping.path.find("/mca_pml_") != std::string::npos;
  }
  const auto isOwnSocket = [&](const OpenFile& file) {
    return file.descriptor > 2 && file.descriptor < 100 &&
           (file.target.starts_with("socket:") || file.target.starts_with("anon_inode:"));
  };
  // A library that stands in for MPI in a serial build sets nothing up.
  constexpr Duration longestSetUp{5'000};
  if (linkage == MpiLinkage::builtIn && countersOf(tree.mpiProcess).cpuTime > longestSetUp) return true;
  return callsIt && (setUp || std::ranges::any_of(openFilesOf(tree.mpiProcess), isOwnSocket));
}

// Equal for copies that do the same work. Each slot of a job whose files travel has a directory of its own.
std::uint64_t commandOf(const RankTree& tree) {
  const pid_t process = tree.mpiProcess;
  const Environment slot(split(procText(tree.processes.front(), "environ"), std::string_view("\0", 1)));
  const std::string input = procLink(process, "fd/0");
  std::string all = procText(process, "cmdline") + procLink(process, "cwd") +
                    (input.starts_with('/') && !input.starts_with("/dev/") ? input : "");
  if (const auto scratch = slot.find("_CONDOR_SCRATCH_DIR"); scratch && !scratch->empty())
    all = replaceAll(std::move(all), *scratch, "");
  return stableHash(all) | 1;
}

}  // namespace

Reading Reading::of(const RankTree& tree) {
  Reading reading{.at = timeSinceBoot()};
  ProcessCounters& sum = reading.counters;
  for (const pid_t process : tree.processes) {
    const ProcessCounters one = countersOf(process);
    sum = {sum.cpuTime + one.cpuTime, sum.reapedCpuTime + one.reapedCpuTime,
           sum.residentBytes + one.residentBytes, sum.bytesRead + one.bytesRead,
           sum.bytesWritten + one.bytesWritten};
    for (const ThreadTimes& thread : threadsOf(process)) reading.threads[thread.thread] = thread;
  }
  return reading;
}

inspection::RankView figuresOf(const RankTree& tree, const Reading& before, const Reading& after) {
  const pid_t process = mainProcessOf(tree);
  const std::vector<std::uint32_t> cores = affinityOf(process);
  const double seconds = std::max(inSeconds(after.at - before.at), 0.001);
  const auto rate = [&](std::int64_t ProcessCounters::* count) {
    return static_cast<double>(std::max<std::int64_t>(after.counters.*count - before.counters.*count, 0)) /
           seconds;
  };
  inspection::RankView view{.step = tree.step,
                            .rank = tree.rank.value_or(0),
                            .pid = process,
                            .program = std::string(trim(procText(process, "comm"))),
                            .cores = foldRanks(cores),
                            .coreCount = static_cast<std::uint32_t>(cores.size()),
                            .memory = MiB{(after.counters.residentBytes + (1 << 20) - 1) >> 20},
                            .bytesRead = after.counters.bytesRead,
                            .bytesWritten = after.counters.bytesWritten,
                            .readRate = rate(&ProcessCounters::bytesRead),
                            .writeRate = rate(&ProcessCounters::bytesWritten),
                            .mpi = tree.mpiProcess != 0};
  for (const auto& [id, thread] : after.threads) {
    const auto earlier = before.threads.find(id);
    const ThreadTimes first = earlier != before.threads.end() ? earlier->second : ThreadTimes{};
    const double ran = std::clamp(inSeconds(thread.ran - first.ran) / seconds, 0.0, 1.0);
    const double demand = std::min(ran + inSeconds(thread.queued - first.queued) / seconds, 1.0);
    view.cpu += ran;
    if (demand < busyDemand) continue;
    view.demand += demand;
    ++view.busyThreads;
  }
  // A script's short commands come and go between the readings.
  const auto total = [](const Reading& at) { return at.counters.cpuTime + at.counters.reapedCpuTime; };
  if (after.counters.reapedCpuTime > before.counters.reapedCpuTime)
    view.cpu = std::max(view.cpu, inSeconds(total(after) - total(before)) / seconds);
  return view;
}

std::uint64_t loneCommandOf(const RankTree& tree, Unwinder& unwinder) {
  if (tree.mpiProcess == 0 || tree.launchedWith > 1) return 0;
  return hasStartedMpi(tree, unwinder.linkageOf(fmt::format("/proc/{}/exe", tree.mpiProcess)))
             ? commandOf(tree)
             : 0;
}

Subject subjectOf(const RankTree& tree) {
  Subject subject{mainProcessOf(tree)};
  subject.threads.push_back(subject.process);
  std::vector<ThreadTimes> threads = threadsOf(subject.process);
  std::ranges::sort(threads, std::greater(), &ThreadTimes::ran);
  for (const ThreadTimes& thread : threads) {
    if (subject.threads.size() == mostSampledThreads) break;
    if (thread.thread != subject.process && stateOf(subject.process, thread.thread).state == 'R')
      subject.threads.push_back(thread.thread);
  }
  return subject;
}

}  // namespace gangway::watch
