#include "agents/daemon/meter.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "agents/sandbox/scratch.hpp"
#include "core/os/system.hpp"
#include "core/process/tree.hpp"

namespace gangway::agent {
namespace {

constexpr Duration interval = std::chrono::seconds(3);
// Walking scratch directories takes at most one part in so many of a core's time.
constexpr int diskPauseFactor = 50;

}  // namespace

Meter::Meter(Loop& loop, std::string agentDirectory, std::function<void()> askKeeper,
             std::function<void(AttemptId, const Usage&)> onUsage)
    : agentDirectory_(std::move(agentDirectory)),
      askKeeper_(std::move(askKeeper)),
      onUsage_(std::move(onUsage)),
      timer_(loop),
      reader_(loop) {}

void Meter::wake() {
  if (std::exchange(due_, true)) return;
  timer_.after(interval, [this] {
    due_ = false;
    askKeeper_();
  });
}

void Meter::measureDisk(const keeper::Leaders& leaders) {
  const Duration began = timeSinceBoot();
  if (began < diskDueAt_) return;
  diskDueAt_ = Duration::max();
  const auto sizes = std::make_shared<std::map<AttemptId, std::int64_t>>();
  for (const auto& [attempt, usage] : leaders.usages) sizes->try_emplace(attempt);
  for (const auto& [attempt, pid] : leaders.pids) sizes->try_emplace(attempt);
  reader_.run(
      [sizes, directory = agentDirectory_] {
        const std::string root = keeper::scratchRoot(directory);
        for (auto& [attempt, kib] : *sizes) kib = scratchKib(root, attempt);
      },
      [this, sizes, began] {
        diskDueAt_ = began + diskPauseFactor * (timeSinceBoot() - began);
        for (const auto& [attempt, kib] : *sizes) onUsage_(attempt, {.peakDiskKib = kib});
      });
}

void Meter::measure(const keeper::Leaders& leaders) {
  for (const auto& [attempt, usage] : leaders.usages) onUsage_(attempt, usage);
  if (!leaders.usages.empty()) wake();
  if (!leaders.pids.empty()) measureProcesses(leaders.pids);
  measureDisk(leaders);
}

void Meter::measureProcesses(std::map<AttemptId, pid_t> leaders) {
  auto usages = std::make_shared<std::map<AttemptId, Usage>>();
  reader_.run(
      [usages, pids = std::move(leaders)] {
        for (const auto& [attempt, pid] : pids) (*usages)[attempt] = measureTree(pid);
      },
      [this, usages] {
        for (const auto& [attempt, usage] : *usages) onUsage_(attempt, usage);
        wake();
      });
}

}  // namespace gangway::agent
