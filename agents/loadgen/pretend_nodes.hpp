// Nodes that obey every order and report as real ones do, while their jobs are only timers. They also keep
// the times from each end to what the negotiator does about it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "agents/loadgen/figures.hpp"
#include "agents/loadgen/options.hpp"
#include "agents/loadgen/pretend_link.hpp"

namespace gangway::loadgen {

// Since it was last taken. A gang counts once in the first four, and once for each of its nodes in the
// others.
struct Activity {
  std::int64_t started = 0;
  std::int64_t ended = 0;
  // Attempts after a job's first, and attempts that the negotiator stopped.
  std::int64_t repeated = 0;
  std::int64_t stopped = 0;

  // From a node's report of an end to the order to forget it, which follows the commit.
  Samples acknowledged;
  // From that report to the node's next start order, where that comes with the same commit; and of those, the
  // ends of single jobs.
  Samples refilled;
  Samples refilledAfterSingle;
  // The other ends: the policy had nothing for the room, or keeps it for a reservation.
  std::int64_t leftIdle = 0;
  // Of a single job, or of a gang's ranks on one node.
  Clock::time_point lastStart;
};

class PretendNodes {
 public:
  PretendNodes(Switchboard& board, const Options& options);

  void connect();
  // No job ends by itself until runClocks(true).
  void runClocks(bool run);

  Activity takeActivity() { return std::exchange(activity_, {}); }
  const Activity& activity() const { return activity_; }
  // Jobs that have been ordered and not forgotten; and of those, the ones that have ended.
  std::int64_t jobs() const { return std::ssize(jobs_); }
  std::int64_t unacknowledged() const { return unacknowledged_; }
  // Whether some node of a gang waits for its Go.
  bool anyPrepared() const { return prepared_ > 0; }

 private:
  struct Node;

  struct Job {
    explicit Job(Loop& loop) : timer(loop) {}

    Timer timer;
    std::vector<Node*> nodes;
    std::size_t forgotten = 0;
    bool gang = false;
    bool running = false;
    bool over = false;
  };

  // One node's part in an attempt.
  struct Share {
    Progress progress;
    bool hasRankZero = false;
    Clock::time_point began;
    Clock::time_point ended;
  };

  struct Vacancy {
    AttemptId attempt;
    Clock::time_point since;
    bool gang = false;
  };

  struct Node {
    std::int64_t number = 0;
    std::optional<PretendLink> link;
    std::map<AttemptId, Share> shares;
    std::vector<Vacancy> vacancies;
  };

  wire::Hello helloOf(const Node& node, const wire::Settings& settings) const;
  void obey(Node& node, const wire::ToAgent& order);
  void start(Node& node, const wire::Start& order);
  void run(Node& node, AttemptId attempt);
  void stop(Node& node, AttemptId attempt);
  void forget(Node& node, AttemptId attempt);
  void setClock(AttemptId attempt, Job& job);
  void end(Node& node, Share& share, bool exited);

  Switchboard* board_;
  Duration runTime_;
  NodeOffer offer_;
  std::deque<Node> nodes_;
  std::map<AttemptId, Job> jobs_;
  std::int64_t unacknowledged_ = 0;
  std::int64_t prepared_ = 0;
  bool clocksRun_ = false;
  std::mt19937_64 lengths_{1};
  Activity activity_;
};

}  // namespace gangway::loadgen
