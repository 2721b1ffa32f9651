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
//
// An example, with three nodes of 8 cores. Gang G is the most deserving job, and needs 6 cores on each of
// two.
//
//   node   runs                                 6 cores are free
//   a      J1: 4 cores, limit in 30 min         in 30 min
//   b      J2: 8 cores, limit in 60 min         in 60 min
//   c      J3: 8 cores, limit in 5 h            in 5 h
//
// drain() releases J1 and then J2 into a Forecast, and after J2 the gang fits: a and b are booked, for a
// start in 60 minutes. termsFor() gives both nodes ReservationTerms with that time and 2 spare cores, since G
// leaves two of each node's eight. Backfill then has a's 4 free cores to give away. A job of 4 cores with a
// limit of 45 minutes may have them, as it is gone in time. So may a job of 2 cores with any limit, as it
// fits what is spare. A job of 4 cores and 2 hours waits. Node c is not reserved, but G could use it, so it
// is closed to later reservations. If J3 happens to end first, the next pass books a and c instead.
#pragma once

#include "negotiator/policy/ends.hpp"
#include "negotiator/policy/state.hpp"

namespace gangway::policy {

class RoomMaker {
 public:
  // What the pass before left.
  struct Earlier {
    std::vector<ReservationPlan> plans;
    std::vector<std::pair<Node*, ReservationTerms>> termsByNode;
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
    double weight = 0;
    // The nodes that suit the job, are not closed, and have no maintenance window in its way.
    NodeSet usable;
    // The jobs to reserve for, in turn.
    std::map<JobId, WaitingRange>::const_iterator waitingRange;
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
  ReservationTerms termsFor(Attempt& attempt, const Forecast::Booking& booking) const;
  void hedge(Attempt& attempt, Forecast& forecast, Ends& ends, const ReservationTerms& terms);
  std::vector<const Allocation*> partlyDrained(const Attempt& attempt) const;
  void evictOverruns(const Forecast::Booking& booking, JobId reserved);
  void evict(Attempt& attempt);
  void evict(RunningJob& job, const std::string& reason);
  ReservationPlan& record(Attempt& attempt, const Forecast::Booking& booking);
  void reserveNode(Attempt& attempt, Node& node, const ReservationTerms& reservationTerms);
  void log(const Attempt& attempt, std::string_view why);

  State* state_;
  const Earlier* earlier_;
  Decisions* decisions_;
  Time now_;
  // The serial number of the first job that starts in this pass.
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
