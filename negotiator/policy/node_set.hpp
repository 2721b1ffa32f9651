// Some of a pool's nodes, as a bit for each id, so that sets of 10,000 combine in 157 steps.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace gangway::policy {

class NodeSet {
 public:
  bool contains(std::uint32_t id) const {
    return id / wordBits < words_.size() && (words_[id / wordBits] & bitOf(id)) != 0;
  }

  void set(std::uint32_t id, bool member) {
    if (words_.size() <= id / wordBits) words_.resize(id / wordBits + 1);
    Word& word = words_[id / wordBits];
    word = member ? word | bitOf(id) : word & ~bitOf(id);
  }

  void unite(const NodeSet& other) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    for (std::size_t at = 0; at < other.words_.size(); ++at) words_[at] |= other.words_[at];
  }

  void intersect(const NodeSet& other) {
    words_.resize(std::min(words_.size(), other.words_.size()));
    for (std::size_t at = 0; at < words_.size(); ++at) words_[at] &= other.words_[at];
  }

  void subtract(const NodeSet& other) {
    for (std::size_t at = 0; at < std::min(words_.size(), other.words_.size()); ++at)
      words_[at] &= ~other.words_[at];
  }

  std::size_t size() const {
    std::size_t members = 0;
    for (const Word word : words_) members += static_cast<std::size_t>(std::popcount(word));
    return members;
  }
  bool empty() const {
    return std::ranges::all_of(words_, [](Word word) { return word == 0; });
  }

  // Calls `test` with each id in order, until it returns true. It may take its id out of the set.
  template <class Test>
  bool any(Test test) const {
    for (std::uint32_t at = 0; at < words_.size(); ++at) {
      for (Word left = words_[at]; left != 0; left &= left - 1) {
        if (test(at * wordBits + static_cast<std::uint32_t>(std::countr_zero(left)))) return true;
      }
    }
    return false;
  }

  template <class Visit>
  void forEach(Visit visit) const {
    any([&visit](std::uint32_t id) {
      visit(id);
      return false;
    });
  }

 private:
  using Word = std::uint64_t;
  static constexpr std::uint32_t wordBits = 64;

  static Word bitOf(std::uint32_t id) { return Word{1} << id % wordBits; }

  std::vector<Word> words_;
};

}  // namespace gangway::policy
