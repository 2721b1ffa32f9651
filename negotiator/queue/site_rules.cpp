// The part of Queue that applies the pool's own rules to a submit, before the intake takes it.
#include <fmt/core.h>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/ad_text.hpp"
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

// Gives the jobs their host's FileSystemDomain, and notes whether they can start while that host is away.
void describeFiles(Cluster& cluster, const NodeConfig& submitHost) {
  auto common = std::make_shared<classad::Ad>(*cluster.common);
  const auto domain = adFromText(submitHost.attributes).get(attr::fileSystemDomain).string();
  if (domain) common->set(attr::fileSystemDomain, *domain);
  const std::string mode = upperCase(common->get(attr::shouldTransferFiles).string().value_or("NO"));
  if (cluster.varies(attr::shouldTransferFiles) || attr::relayStreams.of(*common) || mode == "YES" ||
      (mode == "IF_NEEDED" && !domain)) {
    common->set("NeedsSubmitHost", true);
  }
  cluster.common = std::move(common);
}

}  // namespace

void Queue::applySiteRules(Cluster& cluster, const Caller& caller) const {
  const PoolConfig& config = policy_.config();
  checkJobsPerUser(table_, caller.user, cluster.jobs(), config.maxJobsPerUser);
  if (hosts_.remote(caller.agent)) describeFiles(cluster, config.node(caller.agent));
}

}  // namespace gangway
