// Lays a gang out on given nodes: those of the highest Rank; then as few as can be, under the lowest switch,
// of one kind of hardware, and where the least room is left over.
#pragma once

#include <functional>

#include "negotiator/policy/autocluster.hpp"

namespace gangway::policy {

struct Offer {
  Node* node = nullptr;
  Amounts room;
  // Between equals, this node goes first.
  bool preferred = false;
};

// All slots or nothing. A gang of one part is laid out whenever it can be. Several parts are laid one after
// another, in a bounded number of orders, so a very tight puzzle may go unsolved.
std::optional<Layout> layOut(const Autocluster& autocluster, std::vector<Offer> offers, When when,
                             const Pool& pool);

// Whether the job would fit if the nodes that `counts` accepts were idle.
bool fitsIdle(const Autocluster& autocluster, const Pool& pool,
              const std::function<bool(const Node&)>& counts);

// Counts what a part could get from a set of nodes.
class Tally {
 public:
  explicit Tally(const Part& part) : part_(&part) {}

  // Adds a node with room for `slots`, or with a `sign` of -1 takes it out again.
  void count(std::int64_t slots, std::int64_t sign = 1) {
    slots_ += sign * slots;
    if (part_->perNode == 0) return;
    if (slots >= part_->perNode) full_ += sign;
    if (slots >= part_->slots % part_->perNode) enoughForRest_ += sign;
  }

  bool suffices() const {
    if (part_->perNode == 0) return slots_ >= part_->slots;
    const std::int64_t nodes = part_->slots / part_->perNode;
    return full_ >= nodes && (part_->slots % part_->perNode == 0 || enoughForRest_ > nodes);
  }

 private:
  const Part* part_;
  std::int64_t slots_ = 0;
  // Nodes that hold slots_per_node slots, and nodes that hold the last node's fewer.
  std::int64_t full_ = 0;
  std::int64_t enoughForRest_ = 0;
};

}  // namespace gangway::policy
