#include "agents/daemon/local_jobs.hpp"

#include <pwd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <utility>

#include "agents/daemon/attempt_owner.hpp"
#include "agents/daemon/discovery.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/system.hpp"
#include "core/text/overloaded.hpp"

namespace gangway::agent {
namespace {

constexpr std::chrono::years endlessLease{50};
// A DAG that is removed first runs its FINAL node, which waits for a slot like any job.
constexpr std::chrono::days finalNodeGrace{30};

Site submitHostSite(const Options& options) {
  const std::filesystem::path programs = std::filesystem::path(siblingProgram("gangway")).parent_path();
  const passwd* user = ::getpwuid(::geteuid());
  Site site;
  site.node = options.name;
  site.directory = options.home.agentDirectory(options.name);
  site.programs = programs;
  site.compat = programs.parent_path() / "compat";
  // No gang runs here, so nothing has a name that begins so.
  site.sessionPrefix = site.directory + "/session.";
  site.userHome = user != nullptr ? user->pw_dir : "";
  site.owners = ownerRulesOf(options);
  site.unkillableAfter = options.host.health.unkillableAfter;
  return site;
}

}  // namespace

LocalJobs::LocalJobs(Loop& loop, const Options& options, std::function<void(const Progress&)> report)
    : home_(options.home),
      report_(std::move(report)),
      site_(submitHostSite(options)),
      attempts_(timeSinceBoot),
      sandboxes_(loop, site_, {}),
      keeper_(loop, options, false,
              {[this](const keeper::Report& news) {
                 if (const auto* inventory = std::get_if<keeper::Inventory>(&news)) adopt(*inventory);
                 if (const auto* record = std::get_if<keeper::Record>(&news)) attempts_.update(*record);
                 if (const auto* answer = std::get_if<keeper::AuditAnswer>(&news)) attempts_.counted(*answer);
                 act();
               },
               [this](bool /*heard*/) { keeperLost(); },
               [](const std::string& reason) { logWarning("{}", reason); }}),
      keeperRetry_(loop) {}

void LocalJobs::open(std::function<void()> ready) {
  if (!pidLockHolder(home_.keeperLock(site_.node))) return ready();
  ready_ = std::move(ready);
  openKeeper();
}

void LocalJobs::openKeeper() {
  if (keeper_.isOpen()) return;
  try {
    makeDirectories(keeper::scratchRoot(site_.directory));
    if (site_.owners.manyUsers) openSiteToOwners(site_);
    keeper_.open();
  } catch (const Error& failure) {
    logWarning("{}", failure.what());
    keeperLost();
  }
}

void LocalJobs::adopt(const keeper::Inventory& inventory) {
  keeperReady_ = true;
  leased_ = false;
  attempts_.adopt(inventory);
  std::vector<AttemptId> kept;
  for (const Progress& progress : attempts_.all()) kept.push_back(progress.attempt);
  sandboxes_.removeAllBut(std::move(kept));
  for (const wire::ToAgent& order : std::exchange(backlog_, {})) obey(order);
  if (ready_) std::exchange(ready_, nullptr)();
}

void LocalJobs::keeperLost() {
  keeperReady_ = false;
  attempts_.keeperAway();
  // The host's users are served whatever has become of it. No job starts until a keeper has taken over.
  if (ready_) std::exchange(ready_, nullptr)();
  if (!attempts_.empty() || !backlog_.empty())
    keeperRetry_.after(std::chrono::milliseconds(200), [this] { openKeeper(); });
}

void LocalJobs::heartbeat(Duration lease) {
  attempts_.heartbeat(lease);
  act();
}

wire::OwnerAnswer LocalJobs::answer(const wire::OwnerQuery& query) const {
  return whoseIs(query.attempt, attempts_.orderOf(query.attempt));
}

bool LocalJobs::receive(const wire::ToAgent& message) {
  const bool starts = std::holds_alternative<wire::Start>(message);
  if (!starts && !std::holds_alternative<wire::Stop>(message) &&
      !std::holds_alternative<wire::Recount>(message) && !std::holds_alternative<wire::Forget>(message))
    return false;
  if (keeperReady_ || (!starts && backlog_.empty() && attempts_.empty())) {
    obey(message);
    act();
  } else {
    backlog_.push_back(message);
    openKeeper();
  }
  return true;
}

void LocalJobs::obey(const wire::ToAgent& order) {
  if (const auto* start = std::get_if<wire::Start>(&order)) {
    // An attempt that is given without a lease would wait for a thaw.
    setLeased(true);
    attempts_.start(*start);
  }
  if (const auto* recount = std::get_if<wire::Recount>(&order)) attempts_.recount(*recount);
  if (const auto* forget = std::get_if<wire::Forget>(&order)) attempts_.forget(forget->attempt);
  if (const auto* stop = std::get_if<wire::Stop>(&order)) {
    const wire::Start* running = attempts_.running(stop->attempt);
    const bool removesDag =
        running != nullptr && stop->signal == SIGUSR1 && running->parts.front().ad.contains(attr::dagFile);
    wire::Stop terms = *stop;
    if (removesDag) terms.grace = finalNodeGrace;
    attempts_.stop(terms);
  }
}

// A keeper without a lease and without jobs ends when its agent does.
void LocalJobs::setLeased(bool leased) {
  if (!keeperReady_ || std::exchange(leased_, leased) == leased) return;
  attempts_.leased(timeSinceBoot() + (leased_ ? Duration(endlessLease) : Duration{}));
}

void LocalJobs::act() {
  // An effect may finish at once and come back here; its own effects wait their turn.
  if (std::exchange(acting_, true)) return;
  setLeased(!attempts_.empty());
  for (auto effects = attempts_.takeEffects(); !effects.empty(); effects = attempts_.takeEffects()) {
    for (Effect& effect : effects) carryOut(std::move(effect));
  }
  acting_ = false;
  if (keeperReady_ && keeper_.outdated() && attempts_.empty()) {
    keeperReady_ = false;
    keeper_.retire(0);
  }
}

void LocalJobs::carryOut(Effect effect) {
  std::visit(Overloaded{[this](Progress& progress) { report_(progress); },
                        [this](keeper::KeeperOrder& order) { keeper_.send(order); },
                        [this](Prepare& wanted) {
                          sandboxes_.prepare(wanted.order,
                                             [this, id = wanted.order->attempt](std::optional<Fault> fault) {
                                               // There is no other host to try, so any fault holds the job.
                                               if (fault) fault->code = HoldCode::cannotStart;
                                               attempts_.prepared(id, std::move(fault));
                                               act();
                                             });
                        },
                        [this](Abandon& abandon) { sandboxes_.abandon(abandon.attempt); },
                        [this](Launch& launch) {
                          keeper::Launch order = sandboxes_.takeLaunch(launch.attempt);
                          order.countdown = launch.countdown;
                          keeper_.send(std::move(order));
                        },
                        [this](Finish& ending) {
                          sandboxes_.finish(
                              {std::move(ending.order), ending.launched, ending.disposal},
                              [](const Delivery&) {},
                              [this, id = ending.progress.attempt](const Delivery& delivery) {
                                attempts_.finished(id, delivery);
                                act();
                              });
                        },
                        [](auto& /*ofNodesOnly*/) {}},
             effect);
}

}  // namespace gangway::agent
