#include "negotiator/queue/attempt_usage.hpp"

#include <algorithm>
#include <cmath>

#include "core/attributes/job_usage.hpp"

namespace gangway {

Grant Grant::of(const Placement& placement) {
  Grant grant;
  for (const Slot& slot : placement) {
    grant.cpus += std::ssize(slot.cpus);
    grant.gpus += std::ssize(slot.gpus);
    grant.memory += slot.memory;
    grant.disk += slot.disk;
    for (const auto& [name, amount] : slot.resources) grant.resources[name] += amount;
  }
  return grant;
}

UsageTotals UsageTotals::with(const Grant& granted, Duration held, const AttemptUsage& used) const {
  const auto plus = [held](double sum, std::int64_t amount) {
    return std::round(1000 * (sum + static_cast<double>(amount) * inSeconds(held))) / 1000;
  };
  return {.cpus = std::max(cpus, granted.cpus),
          .gpus = std::max(gpus, granted.gpus),
          .memory = std::max(memory, granted.memory),
          .peakMemory = std::max(peakMemory, used.measured.peakMemory),
          .cpuSeconds = plus(cpuSeconds, granted.cpus),
          .gpuSeconds = plus(gpuSeconds, granted.gpus),
          .runTime = runTime + used.runTime};
}

void UsageTotals::showGrants(classad::Ad& ad) const {
  ad.set(attr::grantedCpus, cpus);
  ad.set(attr::grantedMemory, memory.count);
  if (gpus > 0) ad.set(attr::grantedGpus, gpus);
}

void UsageTotals::showUse(classad::Ad& ad) const {
  ad.set(attr::grantedCpuSeconds, cpuSeconds);
  if (gpus > 0) ad.set(attr::grantedGpuSeconds, gpuSeconds);
  ad.set(attr::peakMemoryUsage, peakMemory.count);
  ad.set(attr::totalRunSeconds, inSeconds(runTime));
}

Progress withPlausibleFigures(Progress progress) {
  constexpr Duration longestTime = std::chrono::years(20);
  constexpr Duration mostCpuTime = std::chrono::years(2000);
  constexpr MiB mostMemory{std::int64_t{1} << 40};
  for (Duration* time : {&progress.age, &progress.runTime, &progress.frozenTime})
    *time = std::clamp(*time, Duration{}, longestTime);
  for (Duration* time : {&progress.usage.userCpu, &progress.usage.systemCpu})
    *time = std::clamp(*time, Duration{}, mostCpuTime);
  progress.watch = withinLimits(std::move(progress.watch));
  progress.usage.peakMemory = std::clamp(progress.usage.peakMemory, MiB{}, mostMemory);
  progress.usage.peakDiskKib = std::clamp<std::int64_t>(progress.usage.peakDiskKib, 0, mostMemory.count);
  return progress;
}

}  // namespace gangway
