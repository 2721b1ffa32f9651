#include "negotiator/queue/intake.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/table.hpp"
#include "core/classad/budget.hpp"
#include "core/model/local_universe.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/allowances.hpp"
#include "negotiator/queue/dependencies.hpp"
#include "negotiator/queue/plain_attributes.hpp"
#include "negotiator/queue/transfer_choice.hpp"
#include "negotiator/queue/unsupported_reads.hpp"

namespace gangway {
namespace {

void checkSize(const Cluster& cluster) {
  std::size_t bytes = 0;
  for (const auto& [name, expr] : cluster.common->attributes()) bytes += name.size() + expr.text().size();
  const auto addLongest = [&](const std::vector<std::string>& texts) {
    if (!texts.empty()) bytes += std::ranges::max_element(texts, {}, &std::string::size)->size();
  };
  for (const Column& column : cluster.columns) addLongest(column.values);
  addLongest(cluster.environments);
  bytes *= cluster.parts();
  for (const std::string& entry : cluster.inherited) bytes += entry.size();
  if (bytes > maxJobBytes) {
    throw Error(
        fmt::format("a job's attributes and environment are over the limit of {} MiB; put data in files",
                    maxJobBytes >> 20));
  }
}

std::vector<JobRange> rangesOnHold(const Cluster& cluster) {
  const auto isHeld = [](const classad::Ad& ad) {
    return ad.get(attr::jobStatus).integer() == static_cast<int>(JobStatus::held);
  };
  std::vector<JobRange> ranges;
  if (!cluster.varies(attr::jobStatus)) {
    if (isHeld(*cluster.common)) ranges.push_back({cluster.id, 0, cluster.jobs()});
    return ranges;
  }
  for (ProcId row = 0; row < cluster.rows; ++row) {
    if (!isHeld(cluster.ad(row))) continue;
    if (cluster.hasParts()) return {{cluster.id, 0, 1}};
    if (ranges.empty() || ranges.back().end() != row) ranges.push_back({cluster.id, row, 0});
    ++ranges.back().count;
  }
  return ranges;
}

// Replaces whatever the submit says of the attributes that only the queue sets.
void stamp(Cluster& cluster, const Caller& caller, const PoolConfig& config, Time now) {
  std::erase_if(cluster.columns,
                [](const Column& column) { return !attr::mayWrite(attr::Writer::submit, column.name); });
  auto common = std::make_shared<classad::Ad>(attr::jobDefaults());
  for (const auto& [name, expr] : cluster.common->attributes()) {
    if (attr::mayWrite(attr::Writer::submit, name)) common->set(name, expr);
  }
  common->set(attr::clusterId, number(cluster.id));
  common->set(attr::owner, caller.user);
  if (!caller.unixGroups.empty()) common->set(attr::unixGroups, join(caller.unixGroups, ","));
  common->set(attr::submitHost, caller.host);
  common->set(attr::submitAgent, caller.agent);
  common->set(attr::qDate, unixSeconds(now));
  common->set(attr::user, caller.user + "@" + caller.host);
  common->set(attr::fileSystemDomain, fileSystemDomainOf(caller, config));
  cluster.origin = {.agent = caller.agent,
                    .needsAgent = isLocal(cluster) || needsSubmitAgent(cluster, caller, config)};
  cluster.common = std::move(common);
}

void countSlots(Cluster& cluster) {
  std::int64_t slots = 0;
  for (ProcId row = 0; row < cluster.parts(); ++row) slots += attr::maxHosts.of(cluster.ad(row));
  auto common = std::make_shared<classad::Ad>(*cluster.common);
  common->set(attr::gangSlots, slots);
  cluster.common = std::move(common);
}

}  // namespace

Intake::Intake(const std::vector<Receipt>& stored, Counters& counters, Policy& policy)
    : counters_(counters), policy_(policy) {
  for (const Receipt& receipt : stored) remember(receipt);
}

ClusterId Intake::reserve(const std::string& user) {
  if (reserved_.size() == keptReceipts) reserved_.erase(reserved_.begin());
  const ClusterId id{++counters_.lastCluster};
  reserved_[id] = user;
  return id;
}

const Receipt* Intake::receipt(const std::string& user, const std::string& token) const {
  const auto found = receipts_.find({user, token});
  return found == receipts_.end() ? nullptr : &found->second;
}

void Intake::remember(const Receipt& receipt) {
  const Key key{receipt.owner, receipt.token};
  if (receipt.token.empty() || !receipts_.emplace(key, receipt).second) return;
  receiptOrder_.push_back(key);
  if (receiptOrder_.size() <= keptReceipts) return;
  receipts_.erase(receiptOrder_.front());
  receiptOrder_.pop_front();
}

Intake::Accepted Intake::accept(Cluster cluster, const Caller& caller, const std::string& token, Time now) {
  if (cluster.id == ClusterId{}) {
    cluster.id = ClusterId{counters_.lastCluster + 1};
  } else if (const auto found = reserved_.find(cluster.id);
             found == reserved_.end() || found->second != caller.user) {
    throw UnreservedId(
        fmt::format("cluster id {} is not reserved for you; reserve one again", number(cluster.id)));
  }
  checkSize(cluster);
  checkPlainAttributes(cluster);
  dependenciesOf(cluster);
  // For what is settled once and for all. The policy reads and matches within allowances of its own.
  constexpr std::size_t stepsPerRow = 20;
  const classad::Budget budget(reserveSteps + stepsPerRow * cluster.rows);
  const auto checkCost = [&budget] {
    if (budget.exceeded())
      throw Error(fmt::format("the job is refused, as {}; simplify it", TooCostly{budget.culprit()}.text()));
  };
  Accepted accepted{.onHold = rangesOnHold(cluster)};
  checkCost();
  stamp(cluster, caller, policy_.config(), now);
  checkUnsupportedReads(cluster, policy_.config());
  if (!isLocal(cluster)) accepted.warnings = policy_.admit(cluster, caller.admin, now);
  if (cluster.isGang()) countSlots(cluster);
  checkCost();

  reserved_.erase(cluster.id);
  counters_.lastCluster = std::max(counters_.lastCluster, number(cluster.id));
  const Receipt receipt{caller.user, token, cluster.id, cluster.jobs()};
  remember(receipt);
  accepted.cluster = std::make_shared<Cluster>(std::move(cluster));
  unstored_.push_back({accepted.cluster, receipt});
  return accepted;
}

void Intake::takeChanges(Changes& changes) {
  changes.clusters = std::exchange(unstored_, {});
}

}  // namespace gangway
