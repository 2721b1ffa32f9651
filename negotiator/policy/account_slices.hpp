// Bounds the work of matching each account's jobs in one pass. Match results are remembered, so an account
// that is cut short gets further in the next pass, and the others do not wait for it.
#pragma once

#include <unordered_map>

#include "core/classad/budget.hpp"
#include "negotiator/policy/state.hpp"

namespace gangway::policy {

class AccountSlices {
 public:
  explicit AccountSlices(const State& state) : state_(&state) {}

  // Whether more of its jobs may be looked at.
  bool allow(const Account& account) {
    const auto done = work_.find(&account);
    const bool allowed =
        (done == work_.end() || done->second < state_->sliceWork) && !state_->unread.mayOutrank(account.user);
    anyCutShort_ = anyCutShort_ || !allowed;
    return allowed;
  }
  bool anyCutShort() const { return anyCutShort_; }

  // Gives what `work` gives.
  template <class Work>
  bool charge(const Account& account, Work work) {
    const classad::WorkMeter meter;
    const bool result = work();
    if (const std::size_t done = meter.work(); done > 0) work_[&account] += done;
    return result;
  }

  bool isFeasible(const Bucket& bucket) {
    return charge(bucket.account(), [&] { return state_->isFeasible(bucket.autocluster()); });
  }

 private:
  const State* state_;
  std::unordered_map<const Account*, std::size_t> work_;
  bool anyCutShort_ = false;
};

}  // namespace gangway::policy
