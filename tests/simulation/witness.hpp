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
#include "tests/simulation/schedule.hpp"

namespace gangway::simulation {

enum class Promise : std::uint8_t {
  neverLost,         // an acknowledged job is never lost
  endsOnce,          // its end is recorded exactly once, and is the true one
  neverTwiceAtOnce,  // two attempts of it never run at once
  runningIsRunning,  // what `q` calls running is running
  // Beyond the four.
  outageIsFree,    // the negotiators' absence costs no work, and counts against no limit
  allEnds,         // once faults stop, every job ends, and nothing of it is left anywhere
  invariantsHold,  // no ensure() fails, and Queue::checkInvariants() passes after each step
};

const char* nameOf(Promise promise);

class Broken : public std::runtime_error {
 public:
  Broken(Promise which, const std::string& how) : std::runtime_error(how), promise(which) {}
  Promise promise;
};

class Witness {
 public:
  explicit Witness(const Schedule& schedule) : schedule_(schedule) {}

  // From now on the only fault is the negotiators' absence, which must cost nothing.
  void expectNoLoss() { noLoss_ = true; }

  // ---- On nodes ----
  // `took` is how long that took while the node had its lease.
  void prepared(AttemptId attempt, Duration took);
  void started(AttemptId attempt, const std::string& node);
  void frozen(AttemptId attempt, const std::string& node);
  void thawed(AttemptId attempt, const std::string& node);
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
  // Those that were stored, in order.
  const std::vector<Transition>& transitions() const { return transitions_; }
  std::size_t starts() const { return starts_.size(); }
  std::size_t thaws() const { return thaws_; }

 private:
  using Place = std::pair<AttemptId, std::string>;
  struct Lines {
    int submitted = 0;
    int ended = 0;
  };

  void run(AttemptId attempt, const std::string& node, const char* verb);
  void checkNoLoss(const Span& job) const;
  void recordEnd(const Span& job);
  // A client that follows the transitions alone must know each job's status, and its end.
  void follow(const Changes& changes);

  const Schedule& schedule_;
  bool noLoss_ = false;
  std::size_t thaws_ = 0;
  // The latest to have started.
  std::map<JobId, std::uint32_t> latest_;
  // How long each process had run when it last stopped.
  std::map<Place, Duration> runTimes_;
  // The longest on any node.
  std::map<AttemptId, Duration> preparations_;
  std::set<Place> starts_;
  // Since when. Frozen processes are not among them.
  std::map<Place, Duration> running_;
  // The status of each node's process.
  std::map<AttemptId, std::vector<int>> exits_;
  std::map<std::string, ClusterId> clusterOfToken_;
  std::size_t jobs_ = 0;
  std::map<JobId, Span> history_;
  std::map<JobId, Lines> lines_;
  std::vector<int> events_;
  std::vector<Transition> transitions_;
  // As the transitions tell it. An entry holds from its job up to the next entry.
  std::map<JobId, JobStatus> followed_;
};

}  // namespace gangway::simulation
