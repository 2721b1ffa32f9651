// What the accounts need to know of the policy: what a job keeps from others, and what the pool has.
#include "negotiator/policy/policy.hpp"
#include "negotiator/policy/state.hpp"

namespace gangway {

Policy::Holding Policy::heldBy(JobId job) const {
  Holding held;
  for (const policy::Allocation& allocation : state_->running.jobs().at(job).allocations) {
    held.cpus += allocation.amounts.cpus;
    held.gpus += allocation.amounts.gpus;
    held.memory += MiB{allocation.amounts.memory};
  }
  return held;
}

Policy::Holding Policy::capacity() const {
  const policy::Amounts& total = state_->pool.total();
  return {total.cpus, total.gpus, MiB{total.memory}};
}

}  // namespace gangway
