// Reserves nodes for jobs that do not fit, by draining them or by eviction. It lasts for one pass.
//
// Reservations are made afresh in every pass, on the nodes that will be free soonest. A reserved job starts
// in the end however wrong the estimates are:
// - jobs are let in on a guess only while a job that ran before the reservation is still awaited;
// - free room is given away only against an end that a limit ensures, or that such an earlier job is known
// for;
// - a node that has begun to drain is kept, and a wait that drags on gets more nodes.
//
// Every node that a reserved job could use is closed to the reservations of less deserving jobs, so no two
// wait for each other.
#pragma once

#include "negotiator/policy/forecast.hpp"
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
  // When a job that stands in the way may be evicted.
  Time nextEviction() const { return nextEviction_; }

 private:
  // One call of reserve().
  struct Attempt {
    Bucket& bucket;
    Promise promise;
    Outlook outlook;
    double worth = 0;
    // The jobs to reserve for, in turn.
    std::map<JobId, Stretch>::const_iterator stretch;
    std::uint32_t offset = 0;
    std::size_t made = 0;
    Projection projection;
    const Account* rival = nullptr;
    // The first job now waits for one that went ahead of it in this pass.
    bool overtaken = false;
  };

  bool isUsable(const Node& node, const Outlook& outlook) const;
  bool hasChance(const Shape& shape, const Outlook& outlook) const;
  void close(Shape& shape);
  bool warrantsMore(Attempt& attempt, bool owed) const;
  bool repeat(Attempt& attempt);
  void drain(Attempt& attempt);
  std::vector<const Hold*> partlyDrained(const Shape& shape) const;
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
  // By the node's id, and the other nodes. Both are empty until the first reservation.
  std::vector<bool> closed_;
  std::vector<const Node*> unclosed_;
  int attempts_ = 0;
  bool done_ = false;
  Time nextEviction_ = never;
};

}  // namespace gangway::policy
