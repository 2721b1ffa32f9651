// Items that wait for their turn. Users take turns, and each user's items keep their order, so one who has a
// thousand delays another by one.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>

namespace gangway {

template <class Item>
class RoundRobin {
 public:
  void push(const std::string& user, Item item) { items_[user].push_back(std::move(item)); }
  bool empty() const { return items_.empty(); }
  bool has(const std::string& user) const { return items_.contains(user); }

  // The next item and its user. It must not be empty.
  std::pair<std::string, Item> pop() {
    auto next = items_.upper_bound(served_);
    if (next == items_.end()) next = items_.begin();
    served_ = next->first;
    Item item = std::move(next->second.front());
    next->second.pop_front();
    if (next->second.empty()) items_.erase(next);
    return {served_, std::move(item)};
  }

 private:
  std::map<std::string, std::deque<Item>> items_;
  std::string served_;
};

}  // namespace gangway
