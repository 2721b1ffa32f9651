#include "agents/health/health.hpp"

#include <fmt/core.h>
#include <sysexits.h>

#include <cerrno>
#include <memory>

#include "agents/keeper/messages.hpp"
#include "agents/sandbox/sandbox.hpp"
#include "agents/sandbox/scratch.hpp"
#include "core/model/node_fault.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

using Stage = Condition::Stage;

std::string savedUnhealthyReason(const std::string& file) {
  return ::access(file.c_str(), R_OK) == 0 ? std::string(trim(readFile(file))) : "";
}

// Throws Error.
bool hasRoom(const Site& site) {
  constexpr DiskSpace least{16 << 20, 100};
  const DiskRoom room = roomOn(keeper::scratchRoot(site.directory));
  return !isNearlyFull(room, site.scratchReserve) && room.free.bytes >= least.bytes &&
         (room.total.files == 0 || room.free.files >= least.files);
}

}  // namespace

Health::Health(Loop& loop, const Site& site, HealthConfig config, std::function<void()> onChange)
    : site_(site),
      config_(std::move(config)),
      onChange_(std::move(onChange)),
      condition_(config_.failedStarts, savedUnhealthyReason(file())),
      saved_(condition_.lasting()),
      jobScripts_(loop, config_.timeLimit),
      checks_(loop, config_.timeLimit),
      nextCheck_(loop),
      nextLook_(loop),
      loop_(loop) {
  if (!config_.check.empty()) {
    condition_.checkEnds("its first health check has not ended yet");
    nextCheck_.after(Duration{}, [this] { check(); });
  }
  unhealthyReason_ = condition_.unhealthyReason();
}

void Health::resume() {
  condition_.resume();
  review();
}

void Health::setUnkillable(std::string reason) {
  condition_.setUnkillable(std::move(reason));
  review();
}

void Health::setDiskFull() {
  condition_.setDiskFull("its scratch disk is full; it comes back when there is room in " +
                         keeper::scratchRoot(site_.directory) +
                         ", or set scratch.directory or scratch.reserve in its host.toml");
  awaitRoom();
  review();
}

// Nothing that the job's owner wrote gets in: these programs run as root.
std::vector<std::string> Health::environmentFor(const wire::Start* order) const {
  std::vector<std::string> entries{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                                   "GANGWAY_NODE=" + site_.node};
  if (order == nullptr) return entries;
  std::size_t cpus = 0;
  MiB memory;
  std::vector<std::string> gpus;
  for (const Slot& slot : order->slots) {
    cpus += slot.cpus.size();
    memory += slot.memory;
    for (const std::uint32_t gpu : slot.gpus) {
      if (gpu < site_.gpus.size()) gpus.push_back(site_.gpus[gpu]);
    }
  }
  entries.insert(entries.end(),
                 {"GANGWAY_JOB=" + order->attempt.job.text(), "GANGWAY_ATTEMPT=" + order->attempt.text(),
                  "GANGWAY_OWNER=" + ownerOf(*order), fmt::format("GANGWAY_CPUS={}", cpus),
                  fmt::format("GANGWAY_MEMORY={}", memory.count), "GANGWAY_GPUS=" + join(gpus, ",")});
  return entries;
}

void Health::beforePreparing(const wire::Start& order,
                             const std::function<void(std::optional<Fault>)>& done) {
  if (!unhealthyReason_.empty()) {
    refused_.insert(order.attempt);
    return done(nodeFault(unhealthyReason_));
  }
  if (!config_.epilog.empty()) awaitingEpilog_.insert(order.attempt);
  if (config_.prolog.empty()) return done(std::nullopt);
  inProlog_.insert(order.attempt);
  jobScripts_.run(
      config_.prolog, environmentFor(&order),
      [this, done, attempt = order.attempt](const Scripts::Outcome& outcome) {
        if (inProlog_.erase(attempt) == 0) return done(Fault{.reason = "it was stopped during the prolog"});
        if (outcome.failure.empty()) return done(std::nullopt);
        if (outcome.status != EX_NOPERM)
          return done(nodeFault(fmt::format("the prolog {} {}", config_.prolog, outcome.failure)));
        done(Fault{HoldCode::cannotStart, EX_NOPERM,
                   "the node's prolog refused it: " +
                       (outcome.lastLine.empty() ? "ask the pool's admin why" : outcome.lastLine)});
      });
}

void Health::prepared() {
  condition_.startWorked(Stage::preparing);
}

void Health::afterEnding(const wire::Start& order, const Progress& progress, bool launched,
                         const std::function<void()>& done) {
  if (refused_.erase(order.attempt) > 0) return done();
  if (isNodeFault(progress.fault)) {
    logWarning("could not start {}: {}", order.attempt.text(), progress.fault->reason);
    if (!launched && progress.fault->errorNumber == ENOSPC) {
      setDiskFull();
    } else {
      condition_.startFailed(launched ? Stage::launching : Stage::preparing, progress.fault->reason);
    }
    review();
  } else if (launched) {
    condition_.startWorked(Stage::launching);
  }
  // One that was launched may be an earlier agent's.
  const bool due = awaitingEpilog_.erase(order.attempt) > 0 || launched;
  if (!due || config_.epilog.empty()) return done();
  jobScripts_.run(config_.epilog, environmentFor(&order),
                  [this, done, job = order.attempt.job](const Scripts::Outcome& outcome) {
                    if (!outcome.failure.empty()) {
                      condition_.epilogFailed(fmt::format("after job {}, the epilog {} {}", job.text(),
                                                          config_.epilog, outcome.failure));
                      review();
                    }
                    done();
                  });
}

void Health::check() {
  const auto again = [this] { nextCheck_.after(config_.checkInterval, [this] { check(); }); };
  // One that hangs in the kernel gets no company.
  if (checks_.busy()) return again();
  condition_.checkBegins();
  checks_.run(config_.check, environmentFor(nullptr), [this, again](const Scripts::Outcome& outcome) {
    again();
    condition_.checkEnds(
        outcome.failure.empty() ? "" : fmt::format("the health check {} {}", config_.check, outcome.failure));
    review();
  });
}

void Health::awaitRoom() {
  nextLook_.after(std::chrono::seconds(2), [this] {
    const auto room = std::make_shared<bool>(false);
    disk().run([this, room] { *room = hasRoom(site_); },
               [this, room] {
                 if (!*room) return awaitRoom();
                 condition_.setDiskFull("");
                 review();
               });
  });
}

void Health::review() {
  if (std::exchange(saved_, condition_.lasting()) != condition_.lasting()) {
    disk().run(
        [path = file(), text = saved_] { text.empty() ? removeTree(path) : replaceFile(path, text + "\n"); });
  }
  if (std::exchange(unhealthyReason_, condition_.unhealthyReason()) == condition_.unhealthyReason()) return;
  unhealthyReason_.empty() ? logInfo("the node is healthy")
                           : logWarning("the node takes no jobs: {}", unhealthyReason_);
  onChange_();
}

}  // namespace gangway::agent
