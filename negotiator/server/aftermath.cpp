#include "negotiator/server/aftermath.hpp"

#include <algorithm>

namespace gangway {

bool Aftermath::settles(const Queue& queue, const std::vector<Order>& orders, Time now) {
  for (const auto& [link, message] : orders) {
    if (const auto* stop = std::get_if<wire::Stop>(&message)) {
      strays_[{link, stop->attempt}] = now + lease_;
    } else if (const auto* forget = std::get_if<wire::Forget>(&message)) {
      strays_.erase({link, forget->attempt});
    }
  }
  std::erase_if(strays_, [now](const auto& stray) { return stray.second <= now; });
  return strays_.empty() && std::ranges::all_of(queue.roster().nodes(), [](const auto& entry) {
           return entry.second.link || !entry.second.expiry;
         });
}

}  // namespace gangway
