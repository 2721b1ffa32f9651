#include "negotiator/queue/inquiry.hpp"

#include <algorithm>
#include <string_view>

#include "core/attributes/job_record.hpp"
#include "negotiator/queue/submit_hosts.hpp"
#include "negotiator/queue/transfer_choice.hpp"

namespace gangway {
namespace {

using sharing::Finding;

sharing::Sights::Subject subjectOf(const Span& job, const classad::Ad& ad) {
  std::vector<classad::Ad> rows{ad};
  for (ProcId row = 1; row < job.cluster->parts(); ++row) rows.push_back(job.ad(row));
  return {job.cluster->origin.agent, attr::owner.of(*job.cluster->common), sharing::pathsOf(rows)};
}

}  // namespace

Inquiry::Inquiry(const Span& job, const std::set<std::string>& nodes, Freshness freshness,
                 const PoolConfig& config, const NodeTable& nodeTable, sharing::Sights& sights, Time now)
    : sights_(&sights), freshness_(freshness) {
  const classad::Ad ad = job.ad();
  const TransferChoice choice(*job.cluster, ad, config);
  choice_ = choice.isOpen();
  for (const std::string& node : nodes) {
    const TransferChoice::Way way = choice.on(nodeTable.at(node).record.offer);
    Finding& finding = findings_[node];
    if (way == TransferChoice::Way::ask) open_.push_back(node);
    if (way == TransferChoice::Way::inPlace) finding.kind = Finding::Kind::shared;
    if (way == TransferChoice::Way::transfer) finding.kind = Finding::Kind::unshared;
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
