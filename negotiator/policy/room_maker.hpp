// Reserves nodes for jobs that do not fit, by draining them or by eviction. It lasts for one pass.
//
// Reservations are made afresh in every pass, on the nodes that will be free soonest; but one that took a
// look at hundreds of jobs stands for a second, if little changes. A reserved job starts in the end however
// wrong the estimates are:
// - jobs are let in on a guess only while a job that ran before the reservation is still awaited, and on a
//   safe guess only for a few rounds more (Promise::round);
// - free room is given away only against an end that a limit ensures, or that such an earlier job is known
// for;
// - a node that has begun to drain is kept, and a wait that drags on gets more nodes.
//
// Every node that a reserved job could use is closed to the reservations of less deserving jobs, so no two
// wait for each other.
#pragma once

#include "negotiator/policy/ends.hpp"
#include "negotiator/policy/state.hpp"

namespace gangway::policy {

class RoomMaker {
 public:
  // What the pass before left.
  struct Earlier {
    std::vector<Plan> plans;
    std::vector<std::pair<Node*, Claim>> claims;
    // State::changes() when the plans were made.
    std::uint64_t changes = 0;
  };

  RoomMaker(State& state, const Earlier& earlier, Decisions& decisions, Time now);

  // Reserves for the bucket's first job, and for as many more as its account's share warrants. `why` is for
  // the log. False if there is nothing to wait for.
  bool reserve(Bucket& bucket, std::string_view why);
  // Whether no more reservations can be made.
  bool isDone() const { return done_; }
  // When a job that stands in the way may be evicted, or a reservation that stood is to be made afresh.
  Time nextReview() const { return nextReview_; }

 private:
  // One call of reserve().
  struct Attempt {
    Bucket& bucket;
    Promise promise;
    Outlook outlook;
    double worth = 0;
    // They suit the job, are not closed, and have no maintenance window in its way.
    NodeSet usable;
    // The jobs to reserve for, in turn.
    std::map<JobId, Stretch>::const_iterator stretch;
    std::uint32_t offset = 0;
    std::size_t made = 0;
    Projection projection;
    const Account* rival = nullptr;
    // The first job now waits for one that went ahead of it in this pass.
    bool overtaken = false;
    // How often `usable` was narrowed to the nodes whose windows a later start still clears.
    int postponed = 0;
  };

  NodeSet usableFor(Bucket& bucket, const Outlook& outlook) const;
  bool avoidWindows(Attempt& attempt, Time start) const;
  bool hasChance(const Attempt& attempt) const;
  void close(Bucket& bucket);
  bool warrantsMore(Attempt& attempt, bool owed) const;
  bool isUnchanged(const Attempt& attempt) const;
  bool mayStand(const Attempt& attempt) const;
  bool repeat(Attempt& attempt);
  void drain(Attempt& attempt);
  Claim termsFor(Attempt& attempt, const Forecast::Booking& booking) const;
  void hedge(Attempt& attempt, Forecast& forecast, Ends& ends, const Claim& terms);
  std::vector<const Hold*> partlyDrained(const Attempt& attempt) const;
  void evictOverruns(const Forecast::Booking& booking, JobId reserved);
  void evict(Attempt& attempt);
  void evict(RunningJob& job, const std::string& reason);
  Plan& record(Attempt& attempt, const Forecast::Booking& booking);
  void claim(Attempt& attempt, Node& node, const Claim& claim);
  void log(const Attempt& attempt, std::string_view why);

  State* state_;
  const Earlier* earlier_;
  Decisions* decisions_;
  Time now_;
  // Of the first job that starts in this pass.
  std::uint64_t firstSerial_;
  // The nodes in service that none of the reservations so far could use.
  NodeSet unclosed_;
  int attempts_ = 0;
  bool done_ = false;
  // Some reservation is not as it would be made afresh.
  bool stood_ = false;
  Time nextReview_ = never;
};

}  // namespace gangway::policy
