// The room that nodes will have for one autocluster as running jobs end, one after another. Only one forecast
// of a pool may be in use at a time.
#pragma once

#include <unordered_set>

#include "negotiator/policy/layout.hpp"
#include "negotiator/policy/running.hpp"

namespace gangway::policy {

class Forecast {
 public:
  // What a job that is given room in the forecast has to wait for.
  struct Booking {
    std::vector<Node*> nodes;
    std::int64_t cpus = 0;
    // The holds released on those nodes since they were last booked.
    std::vector<const Allocation*> awaited;
  };

  // A forecast begins with what is free now on the nodes that are `usable`, which must suit the autocluster.
  Forecast(Pool& pool, const Autocluster& autocluster, NodeSet usable);

  const NodeSet& usable() const { return usable_; }
  // How many nodes it has looked at.
  std::size_t effort() const { return entries_.size(); }

  void release(const RunningJob& job);
  // Releases one of a job's holds ahead of the others.
  void releaseEarly(const Allocation& allocation);

  // Where the autocluster fits in the room so far. With `keepFree` it takes what is free now before what is
  // only expected; without, it leaves as much as it can of what is free now to others.
  std::optional<Layout> choose(bool keepFree);
  // Some slots on a node that has room and no booking.
  std::optional<Layout> chooseAnotherNode();
  Booking book(const Layout& layout);

  // What is left on the node after the bookings.
  const Amounts& room(Node& node) { return entryOf(node).room; }

 private:
  static constexpr std::size_t none = ~std::size_t{0};

  struct Entry {
    explicit Entry(Node& of) : node(&of), room(of.free) {}

    Node* node;
    Amounts room;
    bool listed = false;
    bool booked = false;
    // The slots of the first part that fits: in `room`, and in what is free now.
    std::int64_t slots = 0;
    std::int64_t slotsNow = 0;
    // The last of its links in `released_`.
    std::size_t lastReleased = none;
  };

  Entry& entryOf(Node& node) {
    const bool known = node.forecastIndex < entries_.size() && entries_[node.forecastIndex].node == &node;
    return known ? entries_[node.forecastIndex] : addEntry(node);
  }
  Entry& addEntry(Node& node);
  void count(Entry& entry, std::int64_t sign);
  void countParts(Entry& entry, std::int64_t sign);
  void change(Entry& entry, const Amounts& amounts, std::int64_t times);
  void release(const Allocation& allocation);
  Layout spread(bool keepFree) const;

  Pool* pool_;
  const Autocluster* autocluster_;
  NodeSet usable_;
  // If the autocluster has one part, which is plain: the demand of each slot. Else null.
  const Amounts* plain_;
  std::vector<Entry> entries_;
  // The nodes with room for a slot, in the order in which they got it.
  std::vector<std::size_t> fitting_;
  std::vector<Tally> tallies_;
  // Each hold, with the link before it on its node.
  std::vector<std::pair<const Allocation*, std::size_t>> released_;
  std::unordered_set<const Allocation*> releasedEarly_;
};

}  // namespace gangway::policy
