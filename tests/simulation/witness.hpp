// Sees what really happens, which no simulated daemon does, and throws Broken at the step that breaks a
// promise.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/queue/changes.hpp"

namespace gangway::simulation {

enum class Promise : std::uint8_t {
  neverLost,         // an acknowledged job is never lost
  endsOnce,          // its end is recorded exactly once, and is the true one
  neverTwiceAtOnce,  // two attempts of it never run at once
  runningIsRunning,  // what `q` calls running is running
  // Beyond the four.
  outageIsFree,  // an outage shorter than the lease costs no running job
  allEnds,       // once faults stop, every job ends, and nothing of it is left anywhere
};

const char* nameOf(Promise promise);

class Broken : public std::runtime_error {
 public:
  Broken(Promise which, const std::string& how) : std::runtime_error(how), promise(which) {}
  Promise promise;
};

class Witness {
 public:
  // ---- On nodes ----
  void started(AttemptId attempt, const std::string& node);
  // Without a code, it was killed.
  void ended(AttemptId attempt, const std::string& node, std::optional<int> code);

  // ---- In the store ----
  void committed(const Changes& changes, const Stored& after);

  // ---- On submit hosts ----
  void acknowledged(const std::string& token, ClusterId cluster);
  void logged(const wire::LogEvent& event);
  // Once all is quiet: each job that has a log has one first and one last event there.
  void checkLogs() const;

  std::set<AttemptId> running() const;
  const std::map<JobId, Span>& history() const { return history_; }
  // The types of the events that were logged, in order.
  const std::vector<int>& events() const { return events_; }
  std::size_t starts() const { return starts_.size(); }

 private:
  using Place = std::pair<AttemptId, std::string>;
  struct Lines {
    int submitted = 0;
    int ended = 0;
  };

  void recordEnd(const Span& job);

  std::set<Place> starts_;
  std::set<Place> running_;
  // The status of each node's process.
  std::map<AttemptId, std::vector<int>> exits_;
  std::map<std::string, ClusterId> clusterOfToken_;
  std::size_t jobs_ = 0;
  std::map<JobId, Span> history_;
  std::map<JobId, Lines> lines_;
  std::vector<int> events_;
};

}  // namespace gangway::simulation
