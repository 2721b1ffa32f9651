#include "negotiator/queue/inquiry.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/submit_hosts.hpp"

namespace gangway {
namespace {

using sharing::Finding;

// The expression's text.
std::optional<std::string> domainIn(const AdText& attributes) {
  const auto found = std::ranges::find_if(attributes, [](const auto& entry) {
    return equalIgnoringCase(entry.first, node_attr::fileSystemDomain);
  });
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

// A job that lists its files counts on a directory of its own, where "data/in" is "in" and no other job of
// its sweep writes, unless it says IF_NEEDED itself. And only a transfer renames outputs.
bool expectsScratch(const classad::Ad& job) {
  const auto has = [&job](std::string_view attribute) {
    return !trim(job.get(attribute).string().value_or("")).empty();
  };
  return has(attr::transferOutputRemaps) ||
         ((has(attr::transferInput) || has(attr::transferOutput)) && !attr::transferListsOptional.of(job));
}

sharing::Sights::Subject subjectOf(const Span& job, const classad::Ad& ad) {
  std::vector<classad::Ad> rows{ad};
  for (ProcId row = 1; job.cluster->isGang() && row < job.cluster->rows; ++row) rows.push_back(job.ad(row));
  return {submitAgentOf(*job.cluster), attr::owner.of(*job.cluster->common), sharing::pathsOf(rows)};
}

}  // namespace

Inquiry::Inquiry(const Span& job, const std::set<std::string>& nodes, Freshness freshness,
                 const PoolConfig& config, const Roster& roster, sharing::Sights& sights, Time now)
    : sights_(&sights), freshness_(freshness) {
  const classad::Ad ad = job.ad();
  const std::string mode = upperCase(attr::shouldTransferFiles.of(ad));
  const classad::Value domain = ad.get(attr::fileSystemDomain);
  const auto isNamed = [&](const std::string& host) {
    return domainIn(config.node(host).attributes).has_value();
  };
  choice_ = mode == "IF_NEEDED" && domain.string();
  // No job of a local pool needs its submit host.
  const bool askable = choice_ && job.cluster->common->get("NeedsSubmitHost").isTrue() &&
                       !isNamed(submitAgentOf(*job.cluster));

  const bool staged = askable && expectsScratch(ad);

  for (const std::string& node : nodes) {
    if (askable && !staged && !isNamed(node)) {
      findings_[node] = {};
      open_.push_back(node);
      continue;
    }
    const auto theirs = choice_ ? domainIn(roster.at(node).record.offer.attributes) : std::nullopt;
    const bool another = theirs && !equalIgnoringCase(*theirs, domain.text());
    const bool transfers = mode == "YES" || another || (staged && !isNamed(node));
    findings_[node] = {transfers ? Finding::Kind::unshared : Finding::Kind::shared};
  }
  if (!open_.empty()) place_ = sights.placeOf(subjectOf(job, ad), now);
}

bool Inquiry::poll(Time now) {
  bool awaited = false;
  std::erase_if(open_, [&](const std::string& node) {
    Finding& finding = findings_.at(node);
    finding = sights_->find(place_, node, {freshness_.submitHost, freshness_.shared}, now);
    if (finding.kind == Finding::Kind::unshared && freshness_.unshared > freshness_.shared)
      finding = sights_->find(place_, node, {freshness_.submitHost, freshness_.unshared}, now);
    awaited = awaited || finding.kind == Finding::Kind::awaited;
    return finding.kind == Finding::Kind::shared || finding.kind == Finding::Kind::unshared;
  });
  return !awaited;
}

std::set<std::string> Inquiry::nodesFound(Finding::Kind kind) const {
  std::set<std::string> nodes;
  for (const auto& [node, finding] : findings_) {
    if (finding.kind == kind) nodes.insert(nodes.end(), node);
  }
  return nodes;
}

bool Inquiry::any(Finding::Kind kind) const {
  return std::ranges::any_of(findings_, [&](const auto& entry) { return entry.second.kind == kind; });
}

}  // namespace gangway
