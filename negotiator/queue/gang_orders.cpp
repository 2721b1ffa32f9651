#include "negotiator/queue/gang_orders.hpp"

#include <algorithm>
#include <set>

#include "core/attributes/job_record.hpp"
#include "core/model/ad_text.hpp"
#include "core/text/strings.hpp"
#include "core/wire/roster.hpp"
#include "negotiator/queue/gang_watch.hpp"

namespace gangway {
namespace {

// A submit host evaluates a job's arguments and file names too, and has no roster.
bool readsAllHosts(const wire::Part& part) {
  static const std::string name = lowerCase(attr::allRemoteHosts);
  const auto reads = [](const std::string& text) { return lowerCase(text).find(name) != std::string::npos; };
  return std::ranges::any_of(part.ad, [&](const auto& entry) { return reads(entry.second); });
}

}  // namespace

GangOrders::GangOrders(const Span& job, const NodeTable& nodeTable, WatchTerms poolWatch)
    : job_(job), nodeTable_(nodeTable), watch_(watchTermsOf(job.adWithoutHosts(job.range.first), poolWatch)) {
  for (std::uint32_t number = 0; number < job.cluster->parts(); ++number) {
    const ProcId row = job.range.first + number;
    wire::Part& part =
        parts_.emplace_back(jobToText(job.adWithoutHosts(row)), job.cluster->environment(row), number);
    if (readsAllHosts(part)) part.ad = jobToText(job.ad(row));
  }

  const Attempt& attempt = *job.state->attempt;
  wire::Gang gang;
  for (std::uint32_t at = 0; const Slot& slot : attempt.placement) {
    const std::uint32_t node = indexOf_.try_emplace(slot.node, slotsOf_.size()).first->second;
    if (node == slotsOf_.size()) {
      slotsOf_.emplace_back();
      gang.nodes.push_back({slot.node});
      gang.cpusOfNode.push_back(0);
    }
    slotsOf_[node].push_back(at++);
    gang.nodeOfRank.push_back(node);
    gang.cpusOfNode[node] += static_cast<std::uint32_t>(slot.cpus.size());
  }
  // The gang's other nodes may have left the pool by the time of a redelivery.
  if (attempt.undelivered) return;
  for (wire::Peer& peer : gang.nodes) {
    const NodeRecord& record = nodeTable.at(peer.name).record;
    peer.address = record.address;
    peer.host = record.offer.host;
    needsManagerHost_ = needsManagerHost_ || peer.address.starts_with(':');
  }
  roster_ = wire::packRoster(gang);
}

void GangOrders::addShare(wire::Start& order, const std::string& node) const {
  std::set<std::uint32_t> parts{0};
  for (const std::uint32_t at : slotsOf_[indexOf_.at(node)])
    parts.insert(order.slots.emplace_back(job_.state->attempt->placement[at]).part);
  for (const std::uint32_t part : parts) order.parts.push_back(parts_.at(part));
  order.gang.emplace();
}

void GangOrders::addMembers(wire::Start& order, const std::string& node) const {
  const Attempt& attempt = *job_.state->attempt;
  wire::Gang& gang = order.gang.value();
  gang.nonce = attempt.nonce;
  gang.watch = watch_;
  gang.self = indexOf_.at(node);
  if (needsManagerHost_) gang.managerHost.emplace();
  if (gang.self == 0 || roster_.size() <= wire::largestInlineRoster) {
    gang.roster = roster_;
    return;
  }
  const std::string& parent = attempt.placement[slotsOf_[wire::parentInGang(gang.self)].front()].node;
  gang.parent = wire::Peer{parent, nodeTable_.at(parent).record.address};
}

}  // namespace gangway
