#include "agents/health/scratch_guard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "agents/sandbox/scratch.hpp"
#include "core/model/node_fault.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::agent {
namespace {

using namespace std::chrono_literals;

constexpr DiskSpace trifle{1 << 20, 20};
constexpr Duration shortestPause = 20ms;
// The disk is looked at again before a job that wrote at this rate could reach the reserve.
constexpr std::int64_t fastestBytesPerMillisecond = 8 << 20;

MiB inMebibytes(std::int64_t bytes) {
  return {(bytes + (1 << 20) - 1) >> 20};
}

Fault diskFault(const TreeSize& size, MiB requested, bool forFiles) {
  std::string cause;
  if (size.tooDeep) {
    cause =
        fmt::format("a tree of more than {} levels, which cannot be measured; have it make a shallower one",
                    mostMeasuredLevels);
  } else if (forFiles) {
    cause = fmt::format("{} files; have it make fewer", size.all.files);
  } else {
    cause = fmt::format(
        "{} there and a request_disk of {}; have it write less, or request what it needs so that "
        "it waits for a node with room",
        formatSize(inMebibytes(size.all.bytes)), formatSize(requested));
  }
  return {HoldCode::outOfResources, diskSubCode,
          fmt::format("it was filling the node's scratch disk, with {}, and release it", cause)};
}

}  // namespace

ScratchGuard::ScratchGuard(Loop& loop, const Site& site, Handlers handlers)
    : site_(site),
      handlers_(std::move(handlers)),
      bytes_(trifle.bytes),
      files_(trifle.files),
      timer_(loop),
      worker_(loop) {}

void ScratchGuard::watch(const wire::Start& order) {
  MiB requested;
  for (const Slot& slot : order.slots) requested += slot.disk;
  attempts_[order.attempt].requested = requested;
  if (!std::exchange(patrolling_, true)) timer_.after(shortestPause, [this] { periodicThread(); });
}

void ScratchGuard::periodicThread() {
  patrolling_ = !attempts_.empty();
  if (patrolling_)
    look([this](const Finding& found) { timer_.after(found.pause, [this] { periodicThread(); }); });
}

void ScratchGuard::review(keeper::Record record, std::function<void(const keeper::Record&)> then) {
  if (record.progress.phase != Progress::Phase::ended) return then(record);
  const auto kib = std::make_shared<std::int64_t>();
  worker_.run([this, kib, id = record.progress.attempt] {
    *kib = scratchKib(keeper::scratchRoot(site_.directory), id);
  });
  look([this, kib, record = std::move(record), then = std::move(then)](const Finding& found) mutable {
    Progress& progress = record.progress;
    progress.usage.peakDiskKib = *kib;
    const auto watched = attempts_.find(progress.attempt);
    // One that came to a good end while there was still room keeps its result.
    const bool suffered = !record.stopped && (found.exhausted || progress.firstFailure);
    if (watched != attempts_.end() && suffered && !progress.fault) progress.fault = watched->second.fault;
    then(record);
  });
}

void ScratchGuard::afterReviews(std::function<void()> task) {
  worker_.run([] {}, std::move(task));
}

void ScratchGuard::look(std::function<void(const Finding&)> then) {
  Requests requests;
  requests.reserve(attempts_.size());
  for (const auto& [attempt, watched] : attempts_) {
    if (!watched.fault) requests.emplace_back(attempt, watched.requested);
  }
  const auto found = std::make_shared<Finding>();
  worker_.run([this, found, requests = std::move(requests)] { *found = examine(requests); },
              [this, found, then = std::move(then)] {
                if (found->nearlyFull) handlers_.onFull();
                for (const auto& [attempt, fault] : found->culprits) {
                  const auto watched = attempts_.find(attempt);
                  if (watched == attempts_.end() || watched->second.fault) continue;
                  watched->second.fault = fault;
                  logWarning("stopping {}: {}", attempt.text(), fault.reason);
                  handlers_.onCulprit(attempt, fault);
                }
                then(*found);
              });
}

ScratchGuard::Finding ScratchGuard::examine(const Requests& requests) {
  const std::string root = keeper::scratchRoot(site_.directory);
  DiskRoom room;
  try {
    room = roomOn(root);
  } catch (const Error&) {
    // The next start meets the same fault, and tells of it.
    return {};
  }
  const DiskSpace reserve = reserveOn(room, site_.scratchReserve);
  Finding found{
      .nearlyFull = isNearlyFull(room, site_.scratchReserve),
      .exhausted = room.free.bytes < trifle.bytes || (room.total.files > 0 && room.free.files == 0),
      .pause = std::clamp<Duration>(Duration((room.free.bytes - reserve.bytes) / fastestBytesPerMillisecond),
                                    shortestPause, 1s)};
  const bool forBytes = bytes_.observe(room.free.bytes, reserve.bytes, timeSinceBoot());
  const bool forFiles = files_.observe(room.free.files, reserve.files, timeSinceBoot());
  if (!forBytes && !forFiles) return found;

  std::vector<AttemptId> ids;
  ids.reserve(requests.size());
  for (const auto& [attempt, requested] : requests) ids.push_back(attempt);
  const std::map<AttemptId, TreeSize> sizes = measureScratch(root, ids, currentTime() - 10s);
  std::vector<DiskShortage::Holding> bytes;
  std::vector<DiskShortage::Holding> files;
  for (const auto& [attempt, requested] : requests) {
    const TreeSize& size = sizes.at(attempt);
    if (size.tooDeep) found.culprits.emplace_back(attempt, diskFault(size, requested, false));
    bytes.push_back({attempt, size.all.bytes, size.recent.bytes, requested.count << 20});
    files.push_back({attempt, size.all.files, size.recent.files});
  }
  const auto blame = [&](std::optional<AttemptId> culprit, bool ofFiles) {
    if (!culprit) return;
    const MiB requested = std::ranges::find(requests, *culprit, &Requests::value_type::first)->second;
    found.culprits.emplace_back(*culprit, diskFault(sizes.at(*culprit), requested, ofFiles));
  };
  if (forBytes) blame(bytes_.culprit(bytes), false);
  if (forFiles) blame(files_.culprit(files), true);
  return found;
}

}  // namespace gangway::agent
