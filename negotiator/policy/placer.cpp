#include "negotiator/policy/placer.hpp"

#include <limits>

namespace gangway::policy {
namespace {

constexpr std::size_t longSearch = 32;
constexpr std::int64_t firstInOrder = std::numeric_limits<std::int64_t>::min();

Amounts roomFor(const Node& node, const Outlook& job) {
  if (!node.clearsWindow(job)) return {};
  Amounts room = node.free;
  if (node.claim && !node.claim->lets(job)) room.lowerTo(node.claim->spare);
  return room;
}

// One search through the open nodes for one slot.
class SlotSearch {
 public:
  SlotSearch(const Part& part, const Outlook& outlook) : part_(&part), outlook_(&outlook) {}

  // True if no later node can be better.
  bool consider(Node& node) {
    ++steps;
    if (part_->slotsIn(node, node.free, When::now) == 0) return false;
    anyRoom = true;
    if ((node.claim || node.drain) && part_->slotsIn(node, roomFor(node, *outlook_), When::now) == 0)
      return false;
    const double rank = part_->matcher->verdict(node).rank;
    if (best == nullptr || rank > bestRank_) std::tie(best, bestRank_) = std::pair(&node, rank);
    return !part_->matcher->traits().ranks;
  }

  void scan(const Pool::OpenNodes& open, const Pool::Fullness& from) {
    for (auto at = open.lower_bound(from); at != open.end();) {
      const auto& [special, cpus, memory, order] = at->first;
      const Amounts& demand = part_->demand;
      if (cpus < demand.cpus || memory < demand.memory) {
        at = open.lower_bound({special, std::max(cpus, demand.cpus), demand.memory, firstInOrder});
      } else if (consider(*(at++)->second)) {
        return;
      }
    }
  }

  Node* best = nullptr;
  // Whether a node would do but for a reservation or a window.
  bool anyRoom = false;
  std::size_t steps = 0;

 private:
  const Part* part_;
  const Outlook* outlook_;
  double bestRank_ = 0;
};

}  // namespace

void Placer::Envelope::add(const Amounts& room) {
  if (room.cpus <= 0) return;
  largest.raiseTo(room);
  cpus += room.cpus;
}

bool Placer::Envelope::holds(const Shape& shape) const {
  return shape.demand.cpus <= cpus && largest.covers(shape.parts.front().demand);
}

void Placer::survey() {
  inside_ = outside_ = {};
  for (const auto& entry : pool_->open()) {
    Node& node = *entry.second;
    inside_.add(node.free);
    if (!node.claim) {
      outside_.add(node.free);
      continue;
    }
    outside_.add(Amounts(node.free).lowerTo(node.claim->spare));
    latest_.byLimit = std::max(latest_.byLimit, node.claim->byLimit);
    latest_.byGuess = std::max(latest_.byGuess, node.claim->byGuess);
    claimedOpen_.push_back(&node);
  }
}

bool Placer::mayFit(const Shape& shape, const Outlook& outlook) const {
  return inside_.holds(shape) && (latest_.lets(outlook) || outside_.holds(shape));
}

// Only nodes that have gained room since the shape last found none can have any.
bool Placer::stillBlocked(Shape& shape) const {
  const auto& recent = pool_->recentGains();
  const std::uint64_t gained = pool_->gains() - shape.blockedAt;
  if (shape.blockedAt == 0 || shape.isVolatile || gained > recent.size()) return false;
  const bool room =
      std::any_of(recent.end() - static_cast<std::ptrdiff_t>(gained), recent.end(), [&](const Node* node) {
        return node->inService && shape.parts.front().slotsIn(*node, node->free, When::now) > 0;
      });
  if (!room) shape.blockedAt = pool_->gains();
  return !room;
}

std::optional<Layout> Placer::find(Shape& shape, const Outlook& outlook) {
  if (pool_->open().empty() || !shape.flaw.empty() || stillBlocked(shape)) return std::nullopt;
  return shape.isSingleSlot() ? findSlot(shape, outlook) : findGang(shape, outlook);
}

std::optional<Layout> Placer::findSlot(Shape& shape, const Outlook& outlook) {
  const Part& part = shape.parts.front();
  const bool ranks = part.matcher->traits().ranks;
  SlotSearch search(part, outlook);
  // A job that can use reserved room does, which leaves the rest to those that cannot.
  if (!ranks && latest_.lets(outlook)) {
    while (!claimedOpen_.empty() && claimedOpen_.back()->free.cpus == 0) claimedOpen_.pop_back();
    for (auto at = claimedOpen_.rbegin(); at != claimedOpen_.rend(); ++at) {
      if ((*at)->claim->lets(outlook) && search.consider(**at)) return Layout{{search.best, 0, 1}};
    }
  }
  if (const auto resume = resumeAt_.find(&shape); resume != resumeAt_.end()) {
    if (!ranks) {
      search.scan(pool_->open(), resume->second);
    } else if (const auto same = pool_->open().find(resume->second); same != pool_->open().end()) {
      search.consider(*same->second);
    }
    search.steps += longSearch;
  }
  if (search.best == nullptr) search.scan(pool_->open(), {part.demand.gpus > 0, 0, 0, firstInOrder});
  if (search.best == nullptr) {
    if (!search.anyRoom) shape.blockedAt = pool_->gains();
    return std::nullopt;
  }
  Node& node = *search.best;
  if (search.steps >= longSearch)
    resumeAt_[&shape] = {node.special, node.free.cpus - part.demand.cpus,
                         node.free.memory - part.demand.memory, node.order};
  return Layout{{&node, 0, 1}};
}

std::optional<Layout> Placer::findGang(Shape& shape, const Outlook& outlook) {
  const Part& first = shape.parts.front();
  Tally tally(first);
  bool anyRoom = false;
  std::vector<Offer> offers;
  offers.reserve(pool_->open().size());
  for (const auto& entry : pool_->open()) {
    Node& node = *entry.second;
    std::int64_t slots = first.slotsIn(node, node.free, When::now);
    anyRoom = anyRoom || slots > 0;
    if (slots == 0 && shape.parts.size() == 1) continue;
    offers.push_back({&node, roomFor(node, outlook), node.claim && node.claim->lets(outlook)});
    if (node.claim || node.drain) slots = first.slotsIn(node, offers.back().room, When::now);
    tally.count(slots);
  }
  if (!anyRoom) shape.blockedAt = pool_->gains();
  if (!tally.suffices()) return std::nullopt;
  return layOut(shape, std::move(offers), When::now, *pool_);
}

Time Placer::occupy(const std::vector<Hold>& holds, const Outlook& outlook) {
  Time dueOut = never;
  for (const Hold& hold : holds) {
    auto& claim = hold.node->claim;
    const bool let = claim && claim->lets(outlook);
    inside_.cpus -= hold.amounts.cpus;
    if (!let) outside_.cpus -= hold.amounts.cpus;
    if (let && !claim->spare.covers(hold.amounts)) {
      dueOut = std::min(dueOut, claim->byLimit);
    } else if (claim && outlook.limit > claim->byLimit) {
      claim->spare -= hold.amounts;
    }
  }
  return dueOut;
}

}  // namespace gangway::policy
