// Releases running jobs into a forecast in the order of their expected ends, after some holds that go first.
#pragma once

#include "negotiator/policy/forecast.hpp"

namespace gangway::policy {

class Ends {
 public:
  // Jobs from the number `promisedAt` on started while the reservation stood.
  Ends(const Pool& pool, const Running& running, Forecast& forecast, std::uint64_t promisedAt,
       std::vector<const Allocation*> first);

  // With `ties`, also all that are sure to end at the same moment. False if none is left.
  bool releaseNext(bool ties);
  // Whether any end so far rests on less than a limit, or than the history of a job that was there first.
  bool doubtful() const { return doubtful_; }
  // How many jobs it has looked at.
  std::size_t effort() const { return effort_; }

 private:
  using Key = Running::ByEnd::key_type;

  // Null if none is left.
  const RunningJob* next() const;
  void advance();
  void gather();

  const Pool* pool_;
  Forecast* forecast_;
  std::uint64_t promisedAt_;
  std::vector<const Allocation*> first_;
  std::size_t firstDone_ = 0;
  Running::ByEnd::const_iterator next_;
  Running::ByEnd::const_iterator end_;
  // Where the forecast can use few of the pool's nodes, a long walk through all jobs gives way to a heap of
  // the jobs on those nodes. A gang is there once for each node.
  std::size_t gatherAt_;
  std::vector<std::pair<Key, const RunningJob*>> gathered_;
  std::size_t effort_ = 0;
  bool doubtful_ = false;
};

}  // namespace gangway::policy
