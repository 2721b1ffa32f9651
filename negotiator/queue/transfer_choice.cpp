#include "negotiator/queue/transfer_choice.hpp"

#include <algorithm>
#include <optional>

#include "core/attributes/containers.hpp"
#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// The expression's text.
std::optional<std::string> domainIn(const AdText& attributes) {
  const auto found = std::ranges::find_if(
      attributes, [](const auto& entry) { return node_attr::fileSystemDomain.is(entry.first); });
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

bool hasNamedDomain(const std::string& host, const PoolConfig& config) {
  return domainIn(config.node(host).attributes).has_value();
}

// A job that lists its files counts on a directory of its own, where "data/in" is "in" and no other job of
// its sweep writes, unless it says IF_NEEDED itself. And only a transfer renames outputs.
bool expectsScratch(const classad::Ad& job) {
  const auto has = [&job](attr::Text attribute) { return !trim(attribute.of(job)).empty(); };
  const bool listsInputs =
      has(attr::transferInput) && attr::transferInput.of(job) != attr::containerImageFullPath.of(job);
  return has(attr::transferOutputRemaps) ||
         ((listsInputs || has(attr::transferOutput)) && !attr::transferListsOptional.of(job));
}

}  // namespace

std::string fileSystemDomainOf(const Caller& caller, const PoolConfig& config) {
  const auto named = domainIn(config.node(caller.agent).attributes);
  if (!named || (!caller.remote && config.fileSystemDomain.empty())) return caller.host;
  return classad::Ad().evaluate(classad::Expr::parse(*named)).string().value_or(caller.host);
}

bool needsSubmitAgent(const Cluster& cluster, const Caller& caller, const PoolConfig& config) {
  if (!caller.remote) return false;
  const std::string mode = upperCase(attr::shouldTransferFiles.of(*cluster.common));
  return cluster.varies(attr::shouldTransferFiles) || attr::relayStreams.of(*cluster.common) ||
         mode == "YES" || (mode == "IF_NEEDED" && !hasNamedDomain(caller.agent, config));
}

TransferChoice::TransferChoice(const Cluster& cluster, const classad::Ad& job, const PoolConfig& config)
    : config_(config),
      mode_(upperCase(attr::shouldTransferFiles.of(job))),
      domain_(cluster.common->get(attr::fileSystemDomain).text()),
      hostUnnamed_(cluster.origin.needsAgent && !hasNamedDomain(cluster.origin.agent, config)),
      expectsScratch_(hostUnnamed_ && expectsScratch(job)) {}

TransferChoice::Way TransferChoice::on(const NodeOffer& node) const {
  if (!isOpen()) return mode_ == "YES" ? Way::transfer : Way::inPlace;
  if (hostUnnamed_ && !hasNamedDomain(node.name, config_)) return expectsScratch_ ? Way::transfer : Way::ask;
  const auto theirs = domainIn(node.attributes);
  return theirs && !equalIgnoringCase(*theirs, domain_) ? Way::transfer : Way::inPlace;
}

}  // namespace gangway
