// The part of Queue that orders jobs: dependencies, DAGs and the jobs that run on submit hosts, and retries.
#include <fmt/core.h>

#include <utility>

#include "core/attributes/job_record.hpp"
#include "core/os/invariant.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {

void Queue::followTransitions() {
  lifeCycle_.observe([this](const Transition& transition) {
    dependencies_.observe(transition);
    dagNodes_.observe(transition);
    localStarts_.observe(transition);
  });
}

void Queue::advanceWorkflows(Time now) {
  dagNodes_.advance(now);
  dependencies_.advance(now);
  for (const Span& jobs : lifeCycle_.takeLocal()) localStarts_.offer(jobs);
  // A start may be refused, and then frees its room at once.
  constexpr int startsInSlice = 200;
  for (int starts = 0; !startsPaused_ && starts < startsInSlice; ++starts) {
    const auto job = localStarts_.takeNext();
    if (!job) break;
    // The policy, which keeps a barred user's other jobs waiting, never hears of these.
    const auto bar = policy_.bars().find(table_.clusters().at(job->range.cluster).owner);
    if (bar != policy_.bars().end()) {
      lifeCycle_.hold(*job, {.reason = fmt::format("its owner is barred by an admin ({})", bar->second)},
                      now);
      continue;
    }
    const std::string& host = job->cluster->origin.agent;
    Attempt attempt{.number = attemptNumbers_.next(*job),
                    .matched = now,
                    .placement = {{.node = host}},
                    .incarnations = {{host, 0}}};
    lifeCycle_.charge(job->range.front(), now, [&] { lifeCycle_.start(*job, std::move(attempt), now); });
  }
}

bool Queue::workflowsHaveWork() const {
  return dagNodes_.hasWork() || dependencies_.hasWork() || lifeCycle_.eligibility().hasLocal() ||
         (localStarts_.hasWork() && !startsPaused_);
}

std::optional<std::string> Queue::retry(Span ended, const std::optional<JobChange>& edit,
                                        const Caller& caller, Time now) {
  if (const auto entry = table_.clusters().find(ended.range.cluster); entry != table_.clusters().end())
    ended.cluster = entry->second.cluster;
  if (table_.find(ended.range.front())) return "is in the queue already";
  const std::string owner = attr::owner.of(*ended.cluster->common);
  if (!caller.admin && caller.user != owner)
    return fmt::format("belongs to {}; ask them, or an admin", owner);
  if (const auto dag = dagOf(*ended.cluster))
    return fmt::format(R"(is a node of a DAG; "gangway retry {}" runs what that has left)", number(*dag));
  if (const auto bar = policy_.bars().find(owner); bar != policy_.bars().end())
    return fmt::format("belongs to a user whom an admin has barred from this pool ({}); ask them",
                       bar->second);
  if (awaitsParents(ended)) return "was removed before its dependencies were met; submit it again";
  if (const auto owned = table_.owners().find(owner);
      owned != table_.owners().end() && owned->second.counts.total() >= policy_.config().maxJobsPerUser)
    return "would pass the limit on a user's jobs in the queue; wait for some to end";
  const Span next{ended.cluster, ended.range, std::make_shared<JobState>(retried(*ended.state, now))};
  if (auto objection = edit ? edit->objection(next, owner, policy_.config(), now) : std::nullopt)
    return objection;
  mustNotThrow([&] {
    table_.revive(next.range, next.cluster);
    lifeCycle_.resubmit(next, now);
    if (edit) edit->apply(lifeCycle_, next, now);
  });
  return std::nullopt;
}

}  // namespace gangway
