// Counts the events of one kind, and remembers the nodes of the latest. What was worked out for all nodes can
// then be brought up to date from those alone.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace gangway::policy {

struct Node;

class NodeLog {
 public:
  // The log remembers at least `remembered` events.
  explicit NodeLog(std::size_t remembered) : remembered_(remembered) {}

  void add(Node& node) {
    if (recent_.size() == 2 * remembered_)
      recent_.erase(recent_.begin(), recent_.begin() + static_cast<std::ptrdiff_t>(remembered_));
    recent_.push_back(&node);
    ++count_;
  }

  // From 1, so that 0 is before anything that is remembered.
  std::uint64_t count() const { return count_; }

  // The nodes of the events since count() was `then`. Nothing if some are forgotten.
  std::optional<std::span<Node* const>> since(std::uint64_t then) const {
    if (count_ - then > recent_.size()) return std::nullopt;
    return std::span(recent_).last(count_ - then);
  }

 private:
  std::size_t remembered_;
  std::uint64_t count_ = 1;
  std::vector<Node*> recent_;
};

}  // namespace gangway::policy
