#include "negotiator/policy/drains.hpp"

#include <algorithm>
#include <utility>

#include "core/text/strings.hpp"

namespace gangway::policy {

std::optional<Drain> nextOutage(const std::vector<Drain>& drains, Time now) {
  if (drains.empty()) return std::nullopt;
  Drain outage = drains.front();
  std::vector<std::string> reasons;
  for (const Drain& drain : drains) {
    if (outage.until && drain.from > *outage.until) break;
    if (outage.until && (!drain.until || *drain.until > *outage.until)) outage.until = drain.until;
    const bool known = drain.reason.empty() || std::ranges::find(reasons, drain.reason) != reasons.end();
    if (!known && drain.from <= std::max(now, outage.from)) reasons.push_back(drain.reason);
  }
  outage.reason = join(reasons, "; ");
  return outage;
}

Resumption::Resumption(const std::vector<std::vector<Drain>>& drains, std::optional<std::string> reason,
                       Time now)
    : reason_(std::move(reason)), now_(now) {
  for (const auto& ofNode : drains) {
    for (const Drain& drain : ofNode) ++nodesWith_[drain];
  }
}

std::vector<Drain> Resumption::remaining(std::vector<Drain> drains, bool unhealthy) const {
  if (reason_) {
    std::erase_if(drains, [&](const Drain& drain) { return drain.reason == *reason_; });
    return drains;
  }
  std::size_t most = 0;
  for (const Drain& drain : drains) most = std::max(most, nodesWith_.at(drain));
  const auto isWidest = [&](const Drain& drain) { return nodesWith_.at(drain) == most; };
  const auto endsNow = [&](const Drain& drain) { return isWidest(drain) && drain.from <= now_; };
  if (unhealthy || std::ranges::any_of(drains, endsNow)) {
    std::erase_if(drains, endsNow);
  } else {
    std::erase_if(drains, isWidest);
  }
  return drains;
}

}  // namespace gangway::policy
