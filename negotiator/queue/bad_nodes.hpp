// Takes a node out of service when jobs fail on it that succeed elsewhere (docs/nodes.md). It goes by two
// kinds of evidence:
//
// - Jobs that failed on the node, were run again, and then succeeded on another. For one that is not run
// again,
//   a success of the same command elsewhere stands in, if the command then fails on the node once more, and
//   fails nowhere else: its owner cannot have mended it in between.
// - A sweep whose jobs keep failing on the node while they seldom do elsewhere. That may as well be a stretch
//   of bad items which all fell to the one free node. So the sweep is first only kept off the node. Once a
//   later job has succeeded elsewhere, the node gets another try, and only a failure of that counts against
//   it.
//
// A node is taken out by an ordinary drain, which is stored. So is the first kind of evidence, which may take
// a day to gather. A sweep gives the second anew within a few jobs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/policy/policy.hpp"
#include "negotiator/queue/job_table.hpp"
#include "negotiator/queue/node_failures.hpp"

namespace gangway {

class BadNodes {
 public:
  struct Parts {
    const JobTable& table;
    const NodeTable& nodeTable;
    Policy& policy;
    // The decision log, which is appended to.
    std::vector<std::string>& decisions;
  };

  // Throws Error if a fact is damaged.
  BadNodes(Parts parts, const Facts& facts);

  // After the life cycle has dealt with the end. `job` is as that found it.
  void observe(const Span& job, const AttemptEnd& end, Time now);
  void wake(Time now);
  std::optional<Time> nextWake() const;
  // Whether the policy has been changed since the last call.
  bool takeNews() { return std::exchange(news_, false); }
  void takeChanges(Changes& changes);

 private:
  // A job that has failed on a node.
  struct Witness {
    JobId job;
    std::string owner;
    std::string program;
    NodeFailure failure;
    Time time;
    bool succeededElsewhere = false;
    // It has ended for good; and another run of its command has succeeded elsewhere since.
    bool ended = false;
    bool hasStandIn = false;
  };

  // A sweep's failures on one node since its last success there.
  struct Streak {
    Time began;
    std::int64_t failures = 0;
    // Those that began after the one before had ended. Jobs that fail side by side count once.
    std::int64_t rounds = 0;
    Time roundEnded;
    std::string reason;
    // How often the sweep has been kept off the node, since when, and until when it is now.
    int bans = 0;
    Time firstBanned;
    std::optional<Time> bannedUntil;
    // The jobs that began after `firstBanned`, and have succeeded elsewhere.
    std::int64_t laterSuccesses = 0;
    std::optional<Time> retriedAt;
    bool failedRetry = false;
  };

  struct Sweep {
    std::int64_t successes = 0;
    // The failures on nodes where it has succeeded since.
    std::int64_t ownFailures = 0;
    std::map<std::string, Streak> streaks;
    // As the policy has them.
    std::set<std::string> banned;

    // How often chance alone would have given the sweep such a streak.
    double expectedByChance(const Streak& streak) const;
  };

  // A node's latest success, and the latest of any other user.
  struct Successes {
    std::string owner;
    Time latest;
    Time ofAnother;
  };

  void noteSuccess(const std::string& node, const Span& job, const std::string& owner, Time now);
  // Whether a job of someone else has succeeded there since.
  bool isVouchedFor(const std::string& node, const std::string& owner, Time since) const;

  void addWitness(const Span& job, const std::string& owner, const NodeFailure& failure, Time now);
  void stopAwaiting(JobId job);
  void hearWitnesses(JobId job, const AttemptEnd& end, bool succeeded, Time now);
  void commandFailed(const Span& job, const std::string& owner, const NodeFailure& failure, Time now);
  void commandSucceeded(const Span& job, const std::string& owner);
  void judgeWitnesses(const std::string& node, Time now);

  // In bad_node_records.cpp.
  void restore(const std::string& node, const std::string& text);

  // In bad_node_sweeps.cpp.
  void sweepSucceeded(const Span& job, const AttemptEnd& end, Time now);
  void sweepFailed(const Span& job, const NodeFailure& failure, Time now);
  bool runsElsewhere(ClusterId cluster, const Sweep& sweep) const;
  void reviewSweep(ClusterId cluster, const std::string& owner, Time now);

  bool isOut(const std::string& node) const;
  // False if too many nodes are out already.
  bool takeOut(const std::string& node, bool bySeveralUsers, const std::string& evidence, Time now);

  Parts parts_;
  std::map<std::string, Successes> successes_;
  std::map<std::string, std::vector<Witness>> witnesses_;
  // The nodes whose witnesses have changed since the last batch.
  std::set<std::string> unstored_;
  // The nodes at which a job that is still in the queue is a witness.
  std::map<JobId, std::set<std::string>> awaited_;
  // By owner and command: the node on which it has last failed for good.
  std::map<std::pair<std::string, std::string>, std::string> failingCommands_;
  std::map<ClusterId, Sweep> sweeps_;
  std::set<std::pair<Time, ClusterId>> banEnds_;
  bool news_ = false;
};

}  // namespace gangway
