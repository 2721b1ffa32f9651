#include "agents/submit_host/event_logs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// A file system that hangs keeps the threads that touch it, so no user may have them all.
constexpr std::size_t threadsPerUser = 8;
constexpr Duration longestRetryPause = std::chrono::minutes(5);
// HTCondor's number for an event of free text.
constexpr std::uint16_t genericEventType = 8;

}  // namespace

EventLogs::EventLogs(Loop& loop, const std::string& directory, OwnerRules owners,
                     std::function<void(std::uint64_t)> acknowledge, EventLogLimits limits)
    : loop_(loop),
      owners_(std::move(owners)),
      limits_(limits),
      acknowledge_(std::move(acknowledge)),
      ticker_(loop),
      journal_(loop, directory, [this](std::uint64_t safe) {
        if (std::min(safe, received_) > acknowledged_)
          acknowledge_(acknowledged_ = std::min(safe, received_));
      }) {
  for (const auto& [name, log] : journal_.backlog().logs()) schedule(name);
}

void EventLogs::add(wire::LogEvent event) {
  // A repeat means that an acknowledgement was lost.
  if (event.number <= acknowledged_) acknowledged_ = 0;
  received_ = event.number;
  if (event.number > journal_.backlog().last()) {
    const LogName name{event.owner, event.path};
    journal_.backlog().add(std::move(event));
    schedule(name);
  }
  journal_.store();
}

void EventLogs::whenWritten(const std::set<ClusterId>& clusters, Then then) {
  Waiter waiter{.progressAt = timeSinceBoot(), .then = std::move(then)};
  for (const auto& [name, log] : journal_.backlog().logs()) {
    const auto last = std::find_if(log.events.rbegin(), log.events.rend(), [&](const wire::LogEvent& event) {
      return clusters.contains(event.jobs.cluster);
    });
    if (last == log.events.rend()) continue;
    waiter.needed[name] = last->number;
    schedule(name);
  }
  if (waiter.needed.empty()) return waiter.then("");
  waiters_.push_back(std::move(waiter));
}

std::vector<EventLogs::Behind> EventLogs::behind(const std::string& owner) const {
  std::vector<Behind> found;
  const auto& logs = journal_.backlog().logs();
  for (auto at = logs.lower_bound({owner, ""}); at != logs.end() && at->first.owner == owner; ++at)
    found.push_back({at->first.path, at->second.events.size(), statuses_.at(at->first).problem});
  return found;
}

void EventLogs::schedule(const LogName& name) {
  Status& status = statuses_.try_emplace(name, Status{.progressAt = timeSinceBoot()}).first->second;
  if (std::exchange(status.scheduled, true)) return;
  turns_[name.owner].ready.push_back(name);
  startTurns(name.owner);
  tickSoon();
}

void EventLogs::startTurns(const std::string& owner) {
  UserTurns& user = turns_[owner];
  while (user.threads < threadsPerUser && !user.ready.empty()) {
    const LogName name = std::move(user.ready.front());
    user.ready.pop_front();
    const auto log = journal_.backlog().logs().find(name);
    if (log == journal_.backlog().logs().end()) {
      statuses_.erase(name);
      continue;
    }
    statuses_.at(name).dropped = false;
    if (idleThreads_.empty()) idleThreads_.emplace_back(loop_);
    busyThreads_.splice(busyThreads_.begin(), idleThreads_, idleThreads_.begin());
    ++user.threads;
    const auto turn = std::make_shared<Turn>(Turn{{name, log->second}, busyThreads_.begin()});
    runStep(turn, [this](LogAppend& append) { append.open(owners_); }, [this, turn] { opened(turn); });
  }
}

void EventLogs::runStep(const std::shared_ptr<Turn>& turn, std::function<void(LogAppend&)> step,
                        std::function<void()> then) {
  turn->thread->run(
      [turn, step = std::move(step)] {
        try {
          step(turn->append);
        } catch (const std::exception& failure) {
          turn->problem = failure.what();
        }
      },
      std::move(then));
}

void EventLogs::opened(const std::shared_ptr<Turn>& turn) {
  const LogAppend& append = turn->append;
  if (!turn->problem.empty() || append.entriesFound() || statuses_.at(append.name()).dropped)
    return endTurn(*turn, append.entriesFound().value_or(0));
  journal_.backlog().begin(append.name(), append.extent());
  journal_.store([this, turn] {
    runStep(turn, &LogAppend::write, [this, turn] { endTurn(*turn, turn->append.extent().entries); });
  });
}

void EventLogs::endTurn(const Turn& turn, std::size_t entriesWritten) {
  const LogName& name = turn.append.name();
  idleThreads_.splice(idleThreads_.begin(), busyThreads_, turn.thread);
  if (idleThreads_.size() > threadsPerUser) idleThreads_.pop_back();
  --turns_.at(name.owner).threads;

  Status& status = statuses_.at(name);
  const Duration now = timeSinceBoot();
  status.scheduled = false;
  if (!turn.problem.empty()) {
    if (status.problem.empty()) logWarning("{}; it will be tried again", turn.problem);
    status.retryAt = now + std::min((now - status.progressAt) / 8, longestRetryPause);
  } else {
    status.progressAt = now;
    if (!status.dropped) journal_.backlog().finish(name, entriesWritten);
    journal_.store();
  }
  status.problem = turn.problem;

  if (!journal_.backlog().logs().contains(name)) {
    statuses_.erase(name);
  } else if (turn.problem.empty()) {
    schedule(name);
  }
  startTurns(name.owner);
  tellWaiters(name, turn.problem);
}

void EventLogs::tellWaiters(const LogName& name, const std::string& problem) {
  const auto log = journal_.backlog().logs().find(name);
  for (auto at = waiters_.begin(); at != waiters_.end();) {
    const auto waiter = at++;
    const auto needed = waiter->needed.find(name);
    if (needed == waiter->needed.end()) continue;
    waiter->progressAt = timeSinceBoot();
    if (!problem.empty()) waiter->problem = problem;
    const bool written =
        log == journal_.backlog().logs().end() || log->second.events.front().number > needed->second;
    if (written || !problem.empty()) waiter->needed.erase(needed);
    if (!waiter->needed.empty()) continue;
    const Waiter done = std::move(*waiter);
    waiters_.erase(waiter);
    done.then(done.problem);
  }
}

void EventLogs::tickSoon() {
  if (!std::exchange(ticking_, true)) ticker_.after(limits_.tick, [this] { tick(); });
}

void EventLogs::tick() {
  ticking_ = false;
  const Duration now = timeSinceBoot();
  std::vector<LogName> due;
  for (const auto& [name, status] : statuses_) {
    if (!status.scheduled && status.retryAt <= now) due.push_back(name);
  }
  for (const LogName& name : due)
    now - statuses_.at(name).progressAt > limits_.longestOutage ? giveUp(name, false) : schedule(name);

  for (const auto& [owner, bytes] : std::map(journal_.backlog().bytesByOwner())) {
    if (bytes > limits_.bytesPerUser) keepWithinLimit(owner);
  }
  for (auto at = waiters_.begin(); at != waiters_.end();) {
    const auto waiter = at++;
    if (now - waiter->progressAt < limits_.longestSilence) continue;
    const Waiter tired = std::move(*waiter);
    waiters_.erase(waiter);
    tired.then(
        fmt::format("the file system of the event log {} does not answer", tired.needed.begin()->first.path));
  }
  if (!statuses_.empty()) tickSoon();
}

void EventLogs::keepWithinLimit(const std::string& owner) {
  const EventBacklog& backlog = journal_.backlog();
  const Duration now = timeSinceBoot();
  std::multimap<Duration, LogName> stuck;
  for (auto at = backlog.logs().lower_bound({owner, ""});
       at != backlog.logs().end() && at->first.owner == owner; ++at) {
    const Status& status = statuses_.at(at->first);
    if (!status.problem.empty() || now - status.progressAt > limits_.longestSilence)
      stuck.emplace(status.progressAt, at->first);
  }
  for (const auto& [since, name] : stuck) {
    if (backlog.bytesByOwner().at(owner) <= limits_.bytesPerUser) return;
    // A notice in the place of a single event would free nothing.
    giveUp(name, backlog.logs().at(name).events.size() > 1);
  }
}

void EventLogs::giveUp(const LogName& name, bool leaveNotice) {
  EventBacklog& backlog = journal_.backlog();
  const auto& events = backlog.logs().at(name).events;
  logWarning("gave up {} of {} for the event log {}, which cannot be written",
             counted(std::ssize(events), "event"), name.owner, name.path);
  wire::LogEvent notice = events.back();
  notice.jobs.count = 1;
  notice.type = genericEventType;
  notice.node = 0;
  notice.text = "Events are missing here, because this log could not be written.\n";
  backlog.drop(name);
  if (leaveNotice) backlog.add(std::move(notice));
  journal_.store();
  Status& status = statuses_.at(name);
  status.dropped = true;
  if (!leaveNotice && !status.scheduled) statuses_.erase(name);
  tellWaiters(name, "cannot write the event log " + name.path);
}

}  // namespace gangway
