// Who may be evicted for a waiting job, and in what order: from the best served account, the job that has run
// least.
//
// Nothing thrashes. An eviction leaves its victim's account no worse served than the claimant's, and twice as
// well served if the victim started while the claimant waited. The one exception, which lets a user who holds
// nothing run one job however large, never undoes such a start either.
#pragma once

#include "negotiator/policy/forecast.hpp"
#include "negotiator/policy/state.hpp"

namespace gangway::policy {

class Victims {
 public:
  // `projection` is what the claimant's earlier reservations in this pass change.
  Victims(const State& state, const Bucket& claimant, const Projection& projection, Time now);

  // Null when there is none left.
  RunningJob* next();
  // Whether all these may go together, for a job of that worth.
  bool mayGo(const std::vector<RunningJob*>& jobs, double weight) const;
  // When the first job that was passed over for its youth may be evicted.
  Time nextRetirement() const { return nextRetirement_; }

 private:
  struct Source {
    const Account* account = nullptr;
    Running::BySerial::const_reverse_iterator next;
    Running::BySerial::const_reverse_iterator end;
    double offered = 0;
    std::pair<double, double> load;
  };

  bool mayLose(const RunningJob& job, double loss, double weight) const;

  const State* state_;
  const Bucket* claimant_;
  const Projection* projection_;
  Time now_;
  double weight_;
  // A heap by load.
  std::vector<Source> sources_;
  Time nextRetirement_ = never;
};

// Of the jobs that a booking awaits, returns those without which it would not fit. The ones that have done
// most work are spared first. Jobs that are leaving already are not among them.
std::vector<RunningJob*> neededVictims(
    const Forecast::Booking& booking, Forecast& forecast,
    std::unordered_map<const Node*, std::vector<const Allocation*>>& spared, Time now);

}  // namespace gangway::policy
