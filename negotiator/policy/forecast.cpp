#include "negotiator/policy/forecast.hpp"

#include <utility>

namespace gangway::policy {

// A unity file is too large for the compiler to inline by itself, so the loops over nodes ask for that.
[[gnu::flatten]] Forecast::Forecast(Pool& pool, const Autocluster& autocluster, NodeSet usable)
    : pool_(&pool),
      autocluster_(&autocluster),
      usable_(std::move(usable)),
      plain_(autocluster.parts.size() == 1 && autocluster.parts.front().isPlain()
                 ? &autocluster.parts.front().demand
                 : nullptr),
      tallies_(autocluster.parts.begin(), autocluster.parts.end()) {
  const auto likely =
      std::min(pool.nodes().size(), 2 * static_cast<std::size_t>(autocluster.parts.front().slots));
  entries_.reserve(likely);
  fitting_.reserve(likely);
  released_.reserve(likely);
  // Had a single slot found room that is free now, it would not be waiting.
  if (autocluster.isSingleSlot()) return;
  pool.anyOpen(autocluster.leastSlot(), [this](Node& node) {
    if (usable_.contains(node.id)) addEntry(node);
    return false;
  });
}

Forecast::Entry& Forecast::addEntry(Node& node) {
  node.forecastIndex = entries_.size();
  Entry& entry = entries_.emplace_back(node);
  if (node.free.cpus > 0) count(entry, 1);
  entry.slotsNow = entry.slots;
  return entry;
}

void Forecast::count(Entry& entry, std::int64_t sign) {
  if (sign < 0 && tallies_.size() == 1) return tallies_.front().count(entry.slots, sign);
  if (plain_) {
    entry.slots = entry.room.slotsOf(*plain_);
    if (entry.slots > 0) tallies_.front().count(entry.slots);
  } else {
    countParts(entry, sign);
  }
  if (entry.slots > 0 && !std::exchange(entry.listed, true)) fitting_.push_back(entry.node->forecastIndex);
}

[[gnu::noinline]] void Forecast::countParts(Entry& entry, std::int64_t sign) {
  entry.slots = 0;
  for (std::size_t part = 0; part < tallies_.size(); ++part) {
    const std::int64_t slots = autocluster_->parts[part].slotsIn(*entry.node, entry.room, When::later);
    if (slots > 0) tallies_[part].count(slots, sign);
    if (entry.slots == 0) entry.slots = slots;
  }
}

void Forecast::change(Entry& entry, const Amounts& amounts, std::int64_t times) {
  if (entry.slots > 0) count(entry, -1);
  entry.room.add(amounts, times);
  entry.slots = 0;
  if (entry.room.cpus > 0) count(entry, 1);
}

void Forecast::release(const Allocation& allocation) {
  if (!usable_.contains(allocation.node->id)) return;
  Entry& entry = entryOf(*allocation.node);
  change(entry, allocation.amounts, 1);
  released_.emplace_back(&allocation, std::exchange(entry.lastReleased, released_.size()));
}

[[gnu::flatten]] void Forecast::release(const RunningJob& job) {
  for (const Allocation& allocation : job.allocations) {
    if (releasedEarly_.empty() || !releasedEarly_.contains(&allocation)) release(allocation);
  }
}

void Forecast::releaseEarly(const Allocation& allocation) {
  if (releasedEarly_.insert(&allocation).second) release(allocation);
}

// Slots that may go anywhere are booked one by one, which leaves others exactly what the job can spare.
[[gnu::flatten]] Layout Forecast::spread(bool keepFree) const {
  std::vector<std::int64_t> taken(fitting_.size());
  std::int64_t left = autocluster_->parts.front().slots;
  const auto takeUpTo = [&](auto available) {
    for (std::size_t i = 0; i < fitting_.size() && left > 0; ++i) {
      const std::int64_t more =
          std::clamp<std::int64_t>(available(entries_[fitting_[i]], taken[i]) - taken[i], 0, left);
      taken[i] += more;
      left -= more;
    }
  };
  takeUpTo([keepFree](const Entry& entry, auto) {
    return keepFree ? entry.slotsNow : entry.slots - entry.slotsNow;
  });
  takeUpTo([](const Entry& entry, std::int64_t already) { return already > 0 ? entry.slots : 0; });
  takeUpTo([](const Entry& entry, auto) { return entry.slots; });
  Layout layout;
  layout.reserve(fitting_.size());
  for (std::size_t i = 0; i < fitting_.size(); ++i) {
    if (taken[i] > 0) layout.emplace_back(entries_[fitting_[i]].node, 0, taken[i]);
  }
  return layout;
}

std::optional<Layout> Forecast::choose(bool keepFree) {
  if (!std::ranges::all_of(tallies_, &Tally::suffices)) return std::nullopt;
  std::erase_if(fitting_, [this](std::size_t at) { return !(entries_[at].listed = entries_[at].slots > 0); });
  const Part& first = autocluster_->parts.front();
  if (autocluster_->parts.size() == 1 && first.perNode == 0 && !first.exclusive) return spread(keepFree);
  std::vector<Offer> offers;
  offers.reserve(fitting_.size());
  for (const auto at : fitting_) {
    const Entry& entry = entries_[at];
    offers.push_back({entry.node, entry.room, (entry.lastReleased == none) == keepFree});
  }
  return layOut(*autocluster_, std::move(offers), When::later, *pool_);
}

std::optional<Layout> Forecast::chooseAnotherNode() {
  for (auto at = fitting_.rbegin(); at != fitting_.rend(); ++at) {
    const Entry& entry = entries_[*at];
    for (std::uint32_t number = 0; !entry.booked && number < autocluster_->parts.size(); ++number) {
      const Part& part = autocluster_->parts[number];
      const std::int64_t slots = std::min(part.slotsIn(*entry.node, entry.room, When::later), part.slots);
      if (slots > 0 && slots >= std::min(part.perNode, part.slots)) {
        return Layout{{entry.node, number, part.perNode > 0 ? std::min(part.perNode, slots) : slots}};
      }
    }
  }
  return std::nullopt;
}

[[gnu::flatten]] Forecast::Booking Forecast::book(const Layout& layout) {
  Booking booking;
  booking.nodes.reserve(layout.size());
  booking.awaited.reserve(layout.size());
  const auto take = [&](Node& node, const Amounts& amounts, std::int64_t times = 1) {
    Entry& entry = entryOf(node);
    change(entry, amounts, -times);
    entry.slotsNow = std::min(entry.slotsNow, entry.slots);
    entry.booked = true;
    booking.nodes.push_back(&node);
    booking.cpus += amounts.cpus * times;
    for (auto at = std::exchange(entry.lastReleased, none); at != none; at = released_[at].second) {
      booking.awaited.push_back(released_[at].first);
    }
  };
  if (plain_) {
    for (const auto& [node, part, slots] : layout) take(*node, *plain_, slots);
  } else if (autocluster_->parts.size() == 1) {
    for (const auto& [node, part, slots] : layout)
      take(*node, autocluster_->parts.front().taken(*node, slots, When::later));
  } else {
    for (const Allocation& allocation : allocationsOf(*autocluster_, layout, When::later))
      take(*allocation.node, allocation.amounts);
  }
  return booking;
}

}  // namespace gangway::policy
