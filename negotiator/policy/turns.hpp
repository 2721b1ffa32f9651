// Whose turn it is. Of the accounts whose next job is of the highest tier: in the group that holds least for
// its weight, the one with the lowest key.
#pragma once

#include <algorithm>
#include <tuple>
#include <utility>

#include "negotiator/policy/accounts.hpp"

namespace gangway::policy {

class Turns {
 public:
  // A rank, a measure within it, and the job that would start.
  using Key = std::tuple<int, double, JobId>;

  explicit Turns(const Accounts& accounts) : heaps_(accounts.groups()) {}

  void add(Account& account, std::int64_t tier, const Key& key) {
    auto& heap = heaps_[account.group->number];
    heap.push_back({{-tier, key}, &account});
    std::ranges::push_heap(heap, std::greater{}, &Entry::key);
  }

  // Takes the account out. Null when none is left.
  Account* next() {
    const auto order = [](const std::vector<Entry>& heap) {
      const Group& group = *heap.front().account->group;
      return std::tuple(heap.front().key.first, group.held / group.weight, heap.front().key.second);
    };
    std::vector<Entry>* best = nullptr;
    for (auto& heap : heaps_) {
      if (!heap.empty() && (best == nullptr || order(heap) < order(*best))) best = &heap;
    }
    if (best == nullptr) return nullptr;
    std::ranges::pop_heap(*best, std::greater{}, &Entry::key);
    Account* account = best->back().account;
    best->pop_back();
    return account;
  }

 private:
  struct Entry {
    std::pair<std::int64_t, Key> key;
    Account* account = nullptr;
  };

  // By the group's number.
  std::vector<std::vector<Entry>> heaps_;
};

}  // namespace gangway::policy
