#include "negotiator/policy/placer.hpp"

#include <algorithm>
#include <iterator>

namespace gangway::policy {
namespace {

constexpr std::size_t longSearch = 32;

Amounts roomFor(const Node& node, const Outlook& job) {
  if (!node.clearsWindow(job)) return {};
  Amounts room = node.free;
  if (node.reservationTerms && !node.reservationTerms->lets(job)) room.lowerTo(node.reservationTerms->spare);
  return room;
}

// Pool::anyOpen(), but through the `named` nodes alone unless that is null.
template <class Test>
void searchOpen(const Pool& pool, const std::vector<Node*>* named, const Amounts& least, Test test,
                const Pool::Fullness& from = {false, 0, Pool::lowest, Pool::lowest}) {
  if (named == nullptr) {
    pool.anyOpen(least, test, from);
    return;
  }
  std::vector<Node*> open;
  std::ranges::copy_if(*named, std::back_inserter(open), [&](const Node* node) {
    return node->inService && node->free.cpus >= least.cpus && Pool::fullness(*node) >= from;
  });
  std::ranges::sort(open, {}, [](const Node* node) { return Pool::fullness(*node); });
  for (Node* node : open) {
    if (test(*node)) return;
  }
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
    if ((node.reservationTerms || node.hasWindows()) &&
        part_->slotsIn(node, roomFor(node, *outlook_), When::now) == 0)
      return false;
    const double rank = part_->matcher->matchResult(node).rank;
    if (best == nullptr || rank > bestRank_) std::tie(best, bestRank_) = std::pair(&node, rank);
    return !part_->matcher->traits().ranks;
  }

  void scan(const Pool& pool, const Pool::Fullness& from) {
    searchOpen(
        pool, part_->matcher->namedNodes(), part_->demand, [this](Node& node) { return consider(node); },
        from);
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

std::vector<Node*>& Placer::reservedOpen() {
  if (!reservedOpen_) {
    std::ranges::copy_if(pool_->reservedNodes(), std::back_inserter(reservedOpen_.emplace()),
                         [](const Node* node) { return node->inService && node->free.cpus > 0; });
    std::ranges::sort(*reservedOpen_, {}, [](const Node* node) { return Pool::fullness(*node); });
  }
  while (!reservedOpen_->empty() && reservedOpen_->back()->free.cpus == 0) reservedOpen_->pop_back();
  return *reservedOpen_;
}

// Only nodes that have gained room since the autocluster last found none can have any.
bool Placer::stillBlocked(Autocluster& autocluster) const {
  const auto gained = pool_->gains().since(autocluster.blockedAt);
  if (!gained || autocluster.isVolatile) return false;
  const bool room = std::ranges::any_of(*gained, [&](const Node* node) {
    return node->inService && autocluster.parts.front().slotsIn(*node, node->free, When::now) > 0;
  });
  if (!room) autocluster.blockedAt = pool_->gains().count();
  return !room;
}

std::optional<Layout> Placer::find(Autocluster& autocluster, const Outlook& outlook) {
  if (autocluster.demand.cpus > pool_->freeCpus() || !autocluster.flaw.empty()) return std::nullopt;
  if ((bounds_ && !bounds_->mayFit(autocluster, outlook)) || stillBlocked(autocluster)) return std::nullopt;
  return autocluster.isSingleSlot() ? findSlot(autocluster, outlook) : findGang(autocluster, outlook);
}

std::optional<Layout> Placer::findSlot(Autocluster& autocluster, const Outlook& outlook) {
  const Part& part = autocluster.parts.front();
  const bool ranks = part.matcher->traits().ranks;
  SlotSearch search(part, outlook);
  // A job that can use reserved room does, which leaves the rest to those that cannot.
  if (!ranks && bounds_ && bounds_->all().latest.lets(outlook)) {
    const std::vector<Node*>& reservedNodes = reservedOpen();
    for (auto at = reservedNodes.rbegin(); at != reservedNodes.rend(); ++at) {
      if ((*at)->reservationTerms->lets(outlook) && search.consider(**at)) return Layout{{search.best, 0, 1}};
    }
  }
  if (const auto resume = resumeAt_.find(&autocluster); resume != resumeAt_.end()) {
    if (!ranks) {
      search.scan(*pool_, resume->second);
    } else if (const auto same = pool_->open().find(resume->second); same != pool_->open().end()) {
      search.consider(*same->second);
    }
    search.steps += longSearch;
  }
  if (search.best == nullptr) search.scan(*pool_, {part.demand.gpus > 0, 0, 0, Pool::lowest});
  if (search.best == nullptr) {
    if (!search.anyRoom) autocluster.blockedAt = pool_->gains().count();
    if (bounds_) bounds_->missed(search.steps);
    return std::nullopt;
  }
  Node& node = *search.best;
  if (search.steps >= longSearch)
    resumeAt_[&autocluster] = {node.special, node.free.cpus - part.demand.cpus,
                               node.free.memory - part.demand.memory, node.order};
  return Layout{{&node, 0, 1}};
}

std::optional<Layout> Placer::findGang(Autocluster& autocluster, const Outlook& outlook) {
  const Part& first = autocluster.parts.front();
  Tally tally(first);
  bool anyRoom = false;
  std::size_t steps = 0;
  std::vector<Node*> nodes;
  searchOpen(*pool_, autocluster.namedNodes(), autocluster.leastSlot(), [&](Node& node) {
    ++steps;
    std::int64_t slots = first.slotsIn(node, node.free, When::now);
    anyRoom = anyRoom || slots > 0;
    if (slots > 0 && (node.reservationTerms || node.hasWindows()))
      slots = first.slotsIn(node, roomFor(node, outlook), When::now);
    tally.count(slots);
    if (slots > 0 || autocluster.parts.size() > 1) nodes.push_back(&node);
    return false;
  });
  if (!anyRoom) autocluster.blockedAt = pool_->gains().count();
  if (!tally.suffices()) {
    if (bounds_) bounds_->missed(steps);
    return std::nullopt;
  }
  std::vector<Offer> offers;
  offers.reserve(nodes.size());
  for (Node* node : nodes)
    offers.push_back(
        {node, roomFor(*node, outlook), node->reservationTerms && node->reservationTerms->lets(outlook)});
  return layOut(autocluster, std::move(offers), When::now, *pool_);
}

Time Placer::occupy(const std::vector<Allocation>& allocations, const Outlook& outlook) {
  Time dueOut = never;
  for (const Allocation& allocation : allocations) {
    auto& reservationTerms = allocation.node->reservationTerms;
    const bool let = reservationTerms && reservationTerms->lets(outlook);
    if (bounds_) bounds_->taken(allocation.amounts.cpus, let ? 0 : allocation.amounts.cpus);
    if (let && !reservationTerms->spare.covers(allocation.amounts)) {
      dueOut = std::min(dueOut, reservationTerms->byLimit);
    } else if (reservationTerms && outlook.limit > reservationTerms->byLimit) {
      reservationTerms->spare -= allocation.amounts;
    }
  }
  return dueOut;
}

}  // namespace gangway::policy
