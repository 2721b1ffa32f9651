#include "negotiator/queue/restore_barrier.hpp"

#include <algorithm>

namespace gangway {

bool RestoreBarrier::settles(const NodeTable& nodeTable, const std::vector<AgentOrder>& orders, Time now) {
  for (const auto& [link, message] : orders) {
    if (const auto* stop = std::get_if<wire::Stop>(&message)) {
      strays_[{link, stop->attempt}] = now + lease_;
    } else if (const auto* forget = std::get_if<wire::Forget>(&message)) {
      strays_.erase({link, forget->attempt});
    }
  }
  std::erase_if(strays_, [now](const auto& stray) { return stray.second <= now; });
  return strays_.empty() && std::ranges::all_of(nodeTable.nodes(), [&](const auto& entry) {
           return entry.second.link || !entry.second.expiry || nodeTable.isRetiring(entry.first);
         });
}

std::optional<Time> RestoreBarrier::nextDeadline() const {
  if (strays_.empty()) return std::nullopt;
  return std::ranges::min_element(strays_, {}, [](const auto& stray) { return stray.second; })->second;
}

}  // namespace gangway
