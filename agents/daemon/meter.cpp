#include "agents/daemon/meter.hpp"

#include "core/process/tree.hpp"

namespace gangway::agent {
namespace {

constexpr Duration interval = std::chrono::seconds(3);

}  // namespace

Meter::Meter(Loop& loop, std::function<void()> askKeeper,
             std::function<void(AttemptId, const Usage&)> onUsage)
    : askKeeper_(std::move(askKeeper)), onUsage_(std::move(onUsage)), timer_(loop), reader_(loop) {}

void Meter::wake() {
  if (std::exchange(due_, true)) return;
  timer_.after(interval, [this] {
    due_ = false;
    askKeeper_();
  });
}

void Meter::measure(keeper::Leaders leaders) {
  for (const auto& [attempt, usage] : leaders.usages) onUsage_(attempt, usage);
  if (!leaders.usages.empty()) wake();
  if (leaders.pids.empty()) return;
  auto usages = std::make_shared<std::map<AttemptId, Usage>>();
  reader_.run(
      [usages, pids = std::move(leaders.pids)] {
        for (const auto& [attempt, pid] : pids) (*usages)[attempt] = measureTree(pid);
      },
      [this, usages] {
        for (const auto& [attempt, usage] : *usages) onUsage_(attempt, usage);
        wake();
      });
}

}  // namespace gangway::agent
