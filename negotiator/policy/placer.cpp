#include "negotiator/policy/placer.hpp"

#include <algorithm>
#include <iterator>

namespace gangway::policy {
namespace {

constexpr std::size_t longSearch = 32;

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

  void scan(const Pool& pool, const Pool::Fullness& from) {
    pool.anyOpen(part_->demand, [this](Node& node) { return consider(node); }, from);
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

std::vector<Node*>& Placer::claimedOpen() {
  if (!claimedOpen_) {
    std::ranges::copy_if(pool_->claimed(), std::back_inserter(claimedOpen_.emplace()),
                         [](const Node* node) { return node->inService && node->free.cpus > 0; });
    std::ranges::sort(*claimedOpen_, {}, [](const Node* node) { return Pool::fullness(*node); });
  }
  while (!claimedOpen_->empty() && claimedOpen_->back()->free.cpus == 0) claimedOpen_->pop_back();
  return *claimedOpen_;
}

// Only nodes that have gained room since the shape last found none can have any.
bool Placer::stillBlocked(Shape& shape) const {
  const auto gained = pool_->gains().since(shape.blockedAt);
  if (!gained || shape.isVolatile) return false;
  const bool room = std::ranges::any_of(*gained, [&](const Node* node) {
    return node->inService && shape.parts.front().slotsIn(*node, node->free, When::now) > 0;
  });
  if (!room) shape.blockedAt = pool_->gains().count();
  return !room;
}

std::optional<Layout> Placer::find(Shape& shape, const Outlook& outlook) {
  if (shape.demand.cpus > pool_->freeCpus() || !shape.flaw.empty()) return std::nullopt;
  if ((survey_ && !survey_->mayFit(shape, outlook)) || stillBlocked(shape)) return std::nullopt;
  return shape.isSingleSlot() ? findSlot(shape, outlook) : findGang(shape, outlook);
}

std::optional<Layout> Placer::findSlot(Shape& shape, const Outlook& outlook) {
  const Part& part = shape.parts.front();
  const bool ranks = part.matcher->traits().ranks;
  SlotSearch search(part, outlook);
  // A job that can use reserved room does, which leaves the rest to those that cannot.
  if (!ranks && survey_ && survey_->all().latest.lets(outlook)) {
    const std::vector<Node*>& claimed = claimedOpen();
    for (auto at = claimed.rbegin(); at != claimed.rend(); ++at) {
      if ((*at)->claim->lets(outlook) && search.consider(**at)) return Layout{{search.best, 0, 1}};
    }
  }
  if (const auto resume = resumeAt_.find(&shape); resume != resumeAt_.end()) {
    if (!ranks) {
      search.scan(*pool_, resume->second);
    } else if (const auto same = pool_->open().find(resume->second); same != pool_->open().end()) {
      search.consider(*same->second);
    }
    search.steps += longSearch;
  }
  if (search.best == nullptr) search.scan(*pool_, {part.demand.gpus > 0, 0, 0, Pool::lowest});
  if (search.best == nullptr) {
    if (!search.anyRoom) shape.blockedAt = pool_->gains().count();
    if (survey_) survey_->missed(search.steps);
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
  std::size_t steps = 0;
  std::vector<Node*> nodes;
  pool_->anyOpen(shape.leastSlot(), [&](Node& node) {
    ++steps;
    std::int64_t slots = first.slotsIn(node, node.free, When::now);
    anyRoom = anyRoom || slots > 0;
    if (slots > 0 && (node.claim || node.drain))
      slots = first.slotsIn(node, roomFor(node, outlook), When::now);
    tally.count(slots);
    if (slots > 0 || shape.parts.size() > 1) nodes.push_back(&node);
    return false;
  });
  if (!anyRoom) shape.blockedAt = pool_->gains().count();
  if (!tally.suffices()) {
    if (survey_) survey_->missed(steps);
    return std::nullopt;
  }
  std::vector<Offer> offers;
  offers.reserve(nodes.size());
  for (Node* node : nodes)
    offers.push_back({node, roomFor(*node, outlook), node->claim && node->claim->lets(outlook)});
  return layOut(shape, std::move(offers), When::now, *pool_);
}

Time Placer::occupy(const std::vector<Hold>& holds, const Outlook& outlook) {
  Time dueOut = never;
  for (const Hold& hold : holds) {
    auto& claim = hold.node->claim;
    const bool let = claim && claim->lets(outlook);
    if (survey_) survey_->taken(hold.amounts.cpus, let ? 0 : hold.amounts.cpus);
    if (let && !claim->spare.covers(hold.amounts)) {
      dueOut = std::min(dueOut, claim->byLimit);
    } else if (claim && outlook.limit > claim->byLimit) {
      claim->spare -= hold.amounts;
    }
  }
  return dueOut;
}

}  // namespace gangway::policy
