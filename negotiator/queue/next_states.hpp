// Jobs that one change takes from one state at one moment get one next state, whether or not they are
// consecutive. So holding every other job of a sweep makes one state for each slice of that work.
#pragma once

#include <map>
#include <memory>
#include <utility>

#include "negotiator/queue/transition_record.hpp"
#include "negotiator/queue/transitions.hpp"

namespace gangway {

class NextStates {
 public:
  // All that the next state depends on, besides the state before.
  struct Cause {
    Transition::Kind kind{};
    Time time{};
    // For a release or a removal, only its reason is set.
    Hold why;
    std::shared_ptr<const classad::Ad> edit;

    bool operator==(const Cause&) const = default;
  };

  // `make` gives the JobState, and is called only if that is not known.
  template <class Make>
  std::shared_ptr<const JobState> after(const Span& jobs, Cause cause, Make make) {
    if (jobs.state->attempt || jobs.range.count == jobs.cluster->rows)
      return std::make_shared<JobState>(make());
    Known& known = known_[{jobs.state.get(), cause.kind}];
    if (!known.after || known.cause != cause)
      known = {jobs.state, std::move(cause), std::make_shared<JobState>(make())};
    return known.after;
  }

  void forget() { known_.clear(); }

 private:
  struct Known {
    // Keeps the key's address from being used for another state.
    std::shared_ptr<const JobState> before;
    Cause cause;
    std::shared_ptr<const JobState> after;
  };

  std::map<std::pair<const JobState*, Transition::Kind>, Known> known_;
};

}  // namespace gangway
