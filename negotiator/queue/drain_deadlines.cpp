// The part of Queue that clears the nodes whose drain has a deadline. Each job is stopped at the deadline,
// and gets its warning as long before that as before its time limit.
#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job_long_runs.hpp"
#include "core/model/long_run_terms.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {

void Queue::evictForDrains(Time now) {
  nextDrainReview_.reset();
  anyDrainDeadline_ = false;
  for (const auto& [node, drains] : policy_.drains()) {
    for (const Drain& drain : drains) {
      if (!drain.deadline) continue;
      anyDrainDeadline_ = true;
      for (const AttemptId attempt : dispatcher_.liveOn(node)) {
        const Span job = table_.find(attempt.job).value();
        const Duration warning = mayHave(job, attr::warningSignal) ? warningTimeOf(job.ad()) : Duration{};
        if (const Time due = *drain.deadline - warning; due > now) {
          nextDrainReview_ = earliest({nextDrainReview_, due});
          continue;
        }
        lifeCycle_.evict(job,
                         {attempt.job, policy_.config().killGrace,
                          fmt::format("node {} is being drained: {}", node, drain.reason)},
                         now, std::max(*drain.deadline - now, Duration{}));
      }
    }
  }
}

}  // namespace gangway
