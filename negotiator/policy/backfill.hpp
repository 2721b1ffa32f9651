// The order in which jobs are tried once no more nodes can be reserved. Quick jobs and the accounts below
// their share go first, the cheapest job first; the others follow by fair share. Jobs that the survey rules
// out are left out.
#pragma once

#include "negotiator/policy/free_bounds.hpp"
#include "negotiator/policy/quick_jobs.hpp"
#include "negotiator/policy/state.hpp"
#include "negotiator/policy/turns.hpp"

namespace gangway::policy {

class Backfill {
 public:
  Backfill(State& state, FreeBounds& bounds, QuickJobs& quickJobs, Time now);

  // Null when none is left. Call tried() before asking again.
  Bucket* next();
  // `more` says whether the bucket, whose first job has started, is still there.
  void tried(bool started, bool more);

  // How many buckets of each queue it looks at.
  std::size_t depth() const { return depth_; }

 private:
  struct Filler {
    // Within an account: the highest priority, the cheapest, the first submitted.
    std::tuple<std::int64_t, Duration, JobId> order;
    BackfillCandidate candidate;
  };

  bool mayFit(const BackfillCandidate& candidate) const;
  Filler fillerOf(const BackfillCandidate& candidate) const;
  void takeTurn(Account& account);
  void thin();

  State* state_;
  FreeBounds* bounds_;
  QuickJobs* quickJobs_;
  Time now_;
  std::size_t depth_;
  // In each group, the load that all its accounts would have if they shared exactly as their priorities say.
  std::vector<double> fairLoads_;
  // A heap for each account that has any, by its number.
  std::map<std::size_t, std::vector<Filler>> fillers_;
  Turns turns_;
  std::size_t thinAfter_;
  Account* account_ = nullptr;
  Bucket* bucket_ = nullptr;
  // Since the survey was last tightened.
  bool anyStarted_ = false;
  std::size_t failures_ = 0;
};

}  // namespace gangway::policy
