#include "negotiator/queue/audit.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace gangway {

std::uint64_t Audit::begin() {
  const std::uint64_t id = checks_.add();
  Check& check = checks_.at(id);
  for (const auto& [name, node] : nodeTable_.nodes()) {
    check.findings.unanswered[name] = {node.link.has_value(), dispatcher_.liveOn(name)};
    if (!node.link) continue;
    check.awaited[name] = *node.link;
    orders_.push_back({*node.link, wire::AuditQuery{id}});
  }
  return id;
}

void Audit::hear(const std::string& node, const wire::AuditAnswer& answer) {
  using Kind = Findings::Difference::Kind;
  Check* check = checks_.find(answer.id);
  if (check == nullptr) return;
  const auto link = check->awaited.extract(node);
  if (!link || nodeTable_.at(node).link != link.mapped()) return;

  Findings& findings = check->findings;
  std::set<AttemptId> unseen = std::move(findings.unanswered.extract(node).mapped().attempts);
  const std::set<AttemptId> live = dispatcher_.liveOn(node);
  for (const AttemptId attempt : answer.busy) unseen.erase(attempt);
  for (const AttemptId attempt : answer.running) {
    unseen.erase(attempt);
    if (!live.contains(attempt)) findings.differences.push_back({Kind::stray, node, attempt});
  }
  for (const AttemptId attempt : unseen) {
    if (live.contains(attempt)) findings.differences.push_back({Kind::missing, node, attempt});
  }
  ++findings.nodes;
  findings.attempts += answer.running.size();
}

bool Audit::complete(std::uint64_t id) const {
  return std::ranges::none_of(checks_.at(id).awaited, [this](const auto& entry) {
    const auto node = nodeTable_.nodes().find(entry.first);
    return node != nodeTable_.nodes().end() && node->second.link == entry.second;
  });
}

Findings Audit::end(std::uint64_t id) {
  Findings findings = std::move(checks_.at(id).findings);
  checks_.take(id);
  std::ranges::sort(findings.differences, {}, [](const Findings::Difference& difference) {
    return std::tie(difference.node, difference.attempt);
  });
  return findings;
}

}  // namespace gangway
