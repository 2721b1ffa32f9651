// The part of Queue that applies the pool's own rules to a submit, before the intake takes it.
#include <fmt/core.h>

#include "core/text/strings.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {
namespace {

void checkJobsPerUser(const JobTable& table, const std::string& user, std::int64_t added,
                      std::int64_t limit) {
  const auto owned = table.owners().find(user);
  const std::int64_t queued = owned == table.owners().end() ? 0 : owned->second.counts.total();
  if (queued + added <= limit) return;
  throw TooManyJobs(
      fmt::format("you have {} in the queue, and {} more would pass the limit of {} for each user; "
                  "wait for some to end, or ask an admin to raise max_per_user under [jobs]",
                  counted(queued, "job"), added, limit));
}

}  // namespace

void Queue::applySiteRules(Cluster& cluster, const Caller& caller) const {
  const PoolConfig& config = policy_.config();
  if (const auto bar = policy_.bars().find(caller.user); bar != policy_.bars().end())
    throw UserBarred(fmt::format("an admin has barred you from this pool ({}); ask them", bar->second));
  checkJobsPerUser(table_, caller.user, cluster.jobs(), config.maxJobsPerUser);
}

}  // namespace gangway
