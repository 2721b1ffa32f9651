#include "negotiator/queue/standard_attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <variant>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "negotiator/queue/attempt_numbers.hpp"

namespace gangway {
namespace {

double inThousandths(double figure) {
  return std::round(1000 * figure) / 1000;
}

// A figure that no node has reported yet leaves the earlier one.
void setSizes(classad::Ad& ad, const Usage& usage) {
  if (usage.peakDiskKib > 0) ad.set(attr::diskUsage, usage.peakDiskKib);
  if (usage.peakMemory == MiB{}) return;
  ad.set(attr::residentSetSize, usage.peakMemory.count * 1024);
  ad.set(attr::imageSize, usage.peakMemory.count * 1024);
}

void showCpuUse(classad::Ad& ad, const AttemptUsage& used) {
  ad.set(attr::cumulativeRemoteUserCpu, attr::remoteUserCpu.of(ad));
  ad.set(attr::cumulativeRemoteSysCpu, attr::remoteSysCpu.of(ad));
  if (used.runTime == Duration{}) return;
  const Duration cpuTime = used.measured.userCpu + used.measured.systemCpu;
  ad.set(attr::cpusUsage, inThousandths(inSeconds(cpuTime) / inSeconds(used.runTime)));
}

void showGrantOfASlot(classad::Ad& ad, const Attempt& attempt) {
  const std::int64_t slots = std::ssize(attempt.placement);
  ad.set(attr::cpusProvisioned, attempt.granted.cpus / slots);
  ad.set(attr::memoryProvisioned, attempt.granted.memory.count / slots);
  ad.set(attr::diskProvisioned, attempt.granted.disk.count * 1024 / slots);
  if (attempt.granted.gpus > 0) ad.set(attr::gpusProvisioned, attempt.granted.gpus / slots);
}

// From the match to the start of the first process.
Duration setupTimeOf(const AttemptEnd& end) {
  std::optional<Duration> shortest;
  for (const auto& [node, report] : end.reports) {
    if (!report.progress) continue;
    const Duration setup = std::max(report.progress->age - report.progress->runTime, Duration{});
    shortest = std::min(setup, shortest.value_or(setup));
  }
  return shortest.value_or(Duration{});
}

}  // namespace

void showStandardAttributes(classad::Ad& ad, const JobState& state) {
  const std::int64_t submitted = attr::qDate.of(ad);
  ad.set(attr::globalJobId, fmt::format("{}#{}.{}#{}", attr::submitHost.of(ad), attr::clusterId.of(ad),
                                        attr::procId.of(ad), submitted));
  if (!state.attempt) return;

  const Attempt& attempt = *state.attempt;
  ad.set(attr::numJobMatches, AttemptNumbers::count(attempt.number));
  ad.set(attr::lastMatchTime, unixSeconds(attempt.matched));
  ad.set(attr::initialWaitDuration, std::max<std::int64_t>(attr::jobStartDate.of(ad) - submitted, 0));
  if (state.placed) ad.set(attr::currentHosts, attempt.placement.size());
  if (const auto code = ad.get(attr::exitCode).integer()) ad.set(attr::exitStatus, *code);
  showGrantOfASlot(ad, attempt);
  showCpuUse(ad, attempt.result ? attempt.result->used : AttemptUsage{});
  ad.set(attr::cumulativeSlotTime, attempt.totals().cpuSeconds);
}

void showStandardUsage(classad::Ad& ad, const Attempt& attempt, const AttemptUsage& used) {
  setSizes(ad, used.measured);
  showCpuUse(ad, used);
  if (used.runTime > Duration{})
    ad.set(attr::jobCurrentStartExecutingDate, unixSeconds(attempt.matched + used.wallTime - used.runTime));
}

void recordStandardUsage(classad::Ad& changes, const Attempt& attempt, const AttemptUsage& used,
                         const AttemptEnd& end) {
  setSizes(changes, used.measured);
  changes.set(attr::jobCurrentStartExecutingDate, unixSeconds(attempt.matched + setupTimeOf(end)));
  changes.set(attr::lastRemoteWallClockTime, inSeconds(used.wallTime));
  const auto* interrupted = std::get_if<Interrupted>(&end.verdict);
  if (!std::holds_alternative<Finished>(end.verdict) &&
      (interrupted == nullptr || !interrupted->checkpointed))
    return;
  const double slotTime = inSeconds(attempt.heldFor(used)) * static_cast<double>(attempt.granted.cpus);
  changes.set(attr::committedTime, attr::committedTime.of(changes) +
                                       std::chrono::round<std::chrono::seconds>(used.wallTime).count());
  changes.set(attr::committedSlotTime, inThousandths(attr::committedSlotTime.of(changes) + slotTime));
}

}  // namespace gangway
