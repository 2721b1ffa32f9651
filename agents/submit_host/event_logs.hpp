// Writes job events into users' logs: each entry once, and each log's in order (docs/job-policy.md).
//
// An event is acknowledged as soon as it is in this host's journal, so a log that cannot be written costs the
// negotiator nothing. Each log is then written at its own pace, on a borrowed thread, and is tried again for
// as long as it fails.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agents/submit_host/event_journal.hpp"
#include "agents/submit_host/log_append.hpp"

namespace gangway {

struct EventLogLimits {
  // The bytes of one user's unwritten events. Beyond it, those of the logs that have been stuck longest are
  // given up.
  std::size_t bytesPerUser = std::size_t{64} << 20;
  // For a log to take no entry, until its events are given up. Most such logs have been deleted with their
  // directories.
  Duration longestOutage = std::chrono::days(7);
  // After this long without an answer from its file system, a log counts as stuck.
  Duration longestSilence = std::chrono::seconds(10);
  // Between looks at the logs that wait.
  Duration tick = std::chrono::milliseconds(500);
};

class EventLogs {
 public:
  // `acknowledge` is told up to which event the negotiator may forget. Throws Error.
  EventLogs(Loop& loop, const std::string& directory, OwnerRules owners,
            std::function<void(std::uint64_t)> acknowledge, EventLogLimits limits = {});

  // Events come in the order of their numbers, and may come again.
  void add(wire::LogEvent event);

  // Calls `then` once the clusters' events so far are in their logs. It does not wait for a log that is
  // stuck, and then passes the cause; else "".
  using Then = std::function<void(const std::string& problem)>;
  void whenWritten(const std::set<ClusterId>& clusters, Then then);

  struct Behind {
    std::string path;
    std::size_t events = 0;
    // Empty unless the last try failed.
    std::string problem;
  };
  // The user's logs that lack events.
  std::vector<Behind> behind(const std::string& owner) const;

 private:
  // There is one for each log of the backlog, and for a dropped log until its turn has ended.
  struct Status {
    // When the log last took an entry, or began to wait.
    Duration progressAt{};
    Duration retryAt{};
    std::string problem;
    // The log waits for a thread, or has one.
    bool scheduled = false;
    // The log's events were given up while it had a thread.
    bool dropped = false;
  };
  struct UserTurns {
    std::deque<LogName> ready;
    std::size_t threads = 0;
  };
  struct Waiter {
    // The last event that each log must take.
    std::map<LogName, std::uint64_t> needed;
    Duration progressAt{};
    std::string problem;
    Then then;
  };
  struct Turn {
    LogAppend append;
    std::list<Worker>::iterator thread;
    std::string problem;
  };

  void schedule(const LogName& name);
  void startTurns(const std::string& owner);
  void runStep(const std::shared_ptr<Turn>& turn, std::function<void(LogAppend&)> step,
               std::function<void()> then);
  void opened(const std::shared_ptr<Turn>& turn);
  void endTurn(const Turn& turn, std::size_t entriesWritten);
  void tellWaiters(const LogName& name, const std::string& problem);
  void tickSoon();
  void tick();
  void keepWithinLimit(const std::string& owner);
  void giveUp(const LogName& name, bool leaveNotice);

  Loop& loop_;
  OwnerRules owners_;
  EventLogLimits limits_;
  std::function<void(std::uint64_t)> acknowledge_;
  std::uint64_t received_ = 0;
  std::uint64_t acknowledged_ = 0;
  std::map<LogName, Status> statuses_;
  std::map<std::string, UserTurns> turns_;
  std::list<Waiter> waiters_;
  Timer ticker_;
  bool ticking_ = false;
  EventJournal journal_;
  std::list<Worker> idleThreads_;
  std::list<Worker> busyThreads_;
};

}  // namespace gangway
