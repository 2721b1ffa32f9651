#include "negotiator/policy/layout.hpp"

#include <numeric>
#include <utility>

namespace gangway::policy {
namespace {

constexpr std::size_t maxOrdersTried = 8;
// Before asking whether the job matches any class of nodes at all.
constexpr std::uint32_t nodesTriedFirst = 16;

struct Candidate {
  Offer* offer = nullptr;
  double rank = 0;
  // The slots that it could take, and would: under slots_per_node, no more than that.
  std::int64_t capacity = 0;
  std::int64_t usable = 0;
  // The slots of all candidates under its switch; the larger switches go first, so that few are used.
  std::int64_t underLeaf = 0;
  // An earlier part of the gang is there.
  bool shared = false;

  Node& node() const { return *offer->node; }
};

// The candidates under one switch, of one kind of hardware or of any, in order of preference.
struct Domain {
  explicit Domain(const Part& part) : tally(part) {}

  Tally tally;
  std::vector<const Candidate*> members;
  // How many of them it takes; 0 while they do not suffice.
  std::size_t needed = 0;
  double rankSum = 0;
  std::int64_t capacity = 0;

  void add(const Candidate& candidate) {
    members.push_back(&candidate);
    capacity += candidate.usable;
    if (needed > 0) return;
    tally.count(candidate.capacity);
    rankSum += candidate.rank;
    if (tally.suffices()) needed = members.size();
  }
};

std::vector<Candidate> rankCandidates(const Part& part, std::vector<Offer>& offers,
                                      const std::vector<bool>& shared, When when, std::size_t switches) {
  std::vector<Candidate> candidates;
  candidates.reserve(offers.size());
  std::vector<std::int64_t> underLeaf(switches);
  const std::int64_t most = part.perNode > 0 ? std::min(part.perNode, part.slots) : part.slots;
  const std::int64_t least = part.perNode > 0 && part.slots % part.perNode == 0 ? most : 1;
  for (std::size_t i = 0; i < offers.size(); ++i) {
    if (shared[i] && part.perNode > 0) continue;
    const Node& node = *offers[i].node;
    const std::int64_t capacity = part.slotsIn(node, offers[i].room, when);
    if (capacity < least) continue;
    const double rank = part.matcher->traits().ranks ? part.matcher->matchResult(node).rank : 0;
    candidates.push_back({&offers[i], rank, capacity, std::min(capacity, most), 0, shared[i]});
    underLeaf[node.leaf] += candidates.back().usable;
  }
  for (Candidate& candidate : candidates) candidate.underLeaf = underLeaf[candidate.node().leaf];
  const auto before = [](const Candidate& a, const Candidate& b) {
    if (a.rank != b.rank) return a.rank > b.rank;
    if (a.usable != b.usable) return a.usable > b.usable;
    if (a.shared != b.shared) return a.shared;
    if (a.offer->preferred != b.offer->preferred) return a.offer->preferred;
    const Node& x = a.node();
    const Node& y = b.node();
    if (x.special != y.special) return y.special;
    if (a.underLeaf != b.underLeaf) return a.underLeaf > b.underLeaf;
    return std::tie(x.leaf, a.capacity, x.order) < std::tie(y.leaf, b.capacity, y.order);
  };
  if (!std::ranges::is_sorted(candidates, before)) std::sort(candidates.begin(), candidates.end(), before);
  return candidates;
}

// The best domain that holds the part, or one without members.
Domain chooseDomain(const Part& part, const std::vector<Candidate>& candidates,
                    const std::vector<Switch>& switches) {
  constexpr std::uint32_t anyKind = ~0U;
  const bool mixed = std::ranges::any_of(candidates, [&](const Candidate& candidate) {
    return candidate.node().hardware->kind() != candidates.front().node().hardware->kind();
  });
  std::vector<Domain> ofAnyKind(switches.size(), Domain(part));
  ofAnyKind.front().members.reserve(candidates.size());
  std::map<std::pair<std::uint32_t, std::uint32_t>, Domain> ofOneKind;
  for (const Candidate& candidate : candidates) {
    for (std::uint32_t at = candidate.node().leaf;; at = switches[at].parent) {
      ofAnyKind[at].add(candidate);
      if (mixed)
        ofOneKind.try_emplace({at, candidate.node().hardware->kind()}, part).first->second.add(candidate);
      if (at == 0) break;
    }
  }
  Domain* best = nullptr;
  std::tuple<double, std::size_t, std::uint32_t, bool, bool, std::int64_t> bestCost;
  const auto consider = [&](Domain& domain, std::uint32_t at, std::uint32_t kind) {
    if (domain.needed == 0) return;
    // In single precision, sums of the same ranks in different numbers compare equal.
    const auto meanRank = static_cast<float>(domain.rankSum / static_cast<double>(domain.needed));
    const decltype(bestCost) cost{-meanRank,
                                  domain.needed,
                                  switches[at].height,
                                  kind == anyKind,
                                  domain.members.front()->node().special,
                                  domain.capacity};
    if (best == nullptr || cost < bestCost) std::tie(best, bestCost) = std::pair(&domain, cost);
  };
  for (std::uint32_t at = 0; at < switches.size(); ++at) consider(ofAnyKind[at], at, anyKind);
  for (auto& [key, domain] : ofOneKind) consider(domain, key.first, key.second);
  return best == nullptr ? Domain(part) : std::move(*best);
}

using Choice = std::vector<std::pair<const Candidate*, std::int64_t>>;

// Fills the domain's nodes in order, but gives the last slots to the node that they fit most tightly. That
// one comes last; the others are in the order of the network.
Choice fill(const Part& part, const Domain& domain) {
  Choice chosen;
  chosen.reserve(domain.needed);
  std::vector<const Candidate*> unused;
  unused.reserve(domain.members.size());
  std::int64_t left = part.slots;
  bool lastNode = false;
  for (const Candidate* candidate : domain.members) {
    lastNode = lastNode || left <= (part.perNode > 0 ? part.perNode : candidate->usable);
    if (lastNode || candidate->usable < part.perNode) {
      unused.push_back(candidate);
    } else {
      chosen.emplace_back(candidate, candidate->usable);
      left -= candidate->usable;
    }
  }
  std::erase_if(unused, [left](const Candidate* candidate) { return candidate->usable < left; });
  const std::uint32_t leaf = (chosen.empty() ? unused.front() : chosen.back().first)->node().leaf;
  const Candidate* last = *std::ranges::min_element(unused, {}, [leaf](const Candidate* c) {
    return std::tuple(-c->rank, !c->shared, c->node().leaf != leaf, !c->offer->preferred, c->node().special,
                      c->capacity);
  });
  const bool shortOfFull = left < part.perNode;
  chosen.emplace_back(last, left);
  const auto before = [](const auto& a, const auto& b) {
    return std::tie(a.first->node().leaf, a.first->node().order) <
           std::tie(b.first->node().leaf, b.first->node().order);
  };
  const auto end = chosen.end() - (shortOfFull ? 1 : 0);
  if (!std::is_sorted(chosen.begin(), end, before)) std::sort(chosen.begin(), end, before);
  return chosen;
}

// Returns how many of the parts, taken in that order, found room.
std::size_t layParts(const Autocluster& autocluster, const std::vector<std::uint32_t>& order,
                     std::vector<Offer> offers, When when, const Pool& pool, Layout& layout) {
  std::vector<bool> shared(offers.size());
  for (std::size_t done = 0; done < order.size(); ++done) {
    Part part = autocluster.parts[order[done]];
    // The gang's own parts may share a node that is closed to other jobs.
    if (std::exchange(part.exclusive, false) && done == 0) {
      for (Offer& offer : offers) {
        if (offer.room.cpus < offer.node->total.cpus) offer.room = {};
      }
    }
    const auto candidates = rankCandidates(part, offers, shared, when, pool.switches().size());
    const Domain domain = chooseDomain(part, candidates, pool.switches());
    if (domain.needed == 0) return done;
    if (done == 0) layout.reserve(domain.needed);
    for (const auto& [candidate, slots] : fill(part, domain)) {
      layout.emplace_back(&candidate->node(), order[done], slots);
      shared[static_cast<std::size_t>(candidate->offer - offers.data())] = true;
      Amounts& room = candidate->offer->room;
      room -= part.perNode > 0 ? Amounts(room) : part.taken(candidate->node(), slots, when);
    }
  }
  return order.size();
}

// The part with the least choice goes first. One that finds no room goes first the next time.
std::optional<Layout> layAllParts(const Autocluster& autocluster, const std::vector<Offer>& offers, When when,
                                  const Pool& pool) {
  std::vector<std::int64_t> slack;
  for (const Part& part : autocluster.parts) {
    std::int64_t capacity = 0;
    for (const Offer& offer : offers) capacity += part.slotsIn(*offer.node, offer.room, when);
    if (capacity < part.slots) return std::nullopt;
    slack.push_back(capacity - part.slots);
  }
  std::vector<std::uint32_t> order(autocluster.parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&slack](std::uint32_t part) { return slack[part]; });
  for (std::size_t tries = 0; tries < std::min(order.size() + 1, maxOrdersTried); ++tries) {
    Layout layout;
    const auto done = static_cast<std::ptrdiff_t>(layParts(autocluster, order, offers, when, pool, layout));
    if (done == std::ssize(order)) return layout;
    if (done == 0) break;
    std::rotate(order.begin(), order.begin() + done, order.begin() + done + 1);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Layout> layOut(const Autocluster& autocluster, std::vector<Offer> offers, When when,
                             const Pool& pool) {
  if (autocluster.parts.size() == 1) {
    Layout layout;
    if (layParts(autocluster, {0}, std::move(offers), when, pool, layout) == 0) return std::nullopt;
    return layout;
  }
  auto anywhere = layAllParts(autocluster, offers, when, pool);
  if (!anywhere || pool.switches().size() == 1) return anywhere;

  // The parts must agree on a switch.
  const auto& switches = pool.switches();
  std::vector<std::vector<Offer>> under(switches.size());
  for (const Offer& offer : offers) {
    for (auto at = offer.node->leaf; at != 0; at = switches[at].parent) under[at].push_back(offer);
  }
  std::vector<std::size_t> order(switches.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t at) { return std::pair(switches[at].height, under[at].size()); });
  for (const auto at : order) {
    if (auto layout = layAllParts(autocluster, under[at], when, pool)) return layout;
  }
  return anywhere;
}

bool fitsIdle(const Autocluster& autocluster, const Pool& pool,
              const std::function<bool(const Node&)>& counts) {
  const auto fitsLargest = [&pool](const Part& part) { return pool.largest().covers(part.demand); };
  if (!autocluster.flaw.empty() || !std::ranges::all_of(autocluster.parts, fitsLargest)) return false;
  if (autocluster.parts.size() == 1) {
    const Part& part = autocluster.parts.front();
    Tally tally(part);
    if (const auto* named = autocluster.namedNodes()) {
      for (const Node* node : *named) {
        if (counts(*node)) tally.count(part.slotsIn(*node, node->total, When::later));
      }
      return tally.suffices();
    }
    const auto matches = [&part](const Node* node) { return part.matcher->matchResult(*node).matches; };
    for (const Node& node : pool.nodes()) {
      if (counts(node)) tally.count(part.slotsIn(node, node.total, When::later));
      if (tally.suffices()) return true;
      if (node.id == nodesTriedFirst &&
          std::ranges::none_of(part.matcher->classes().examples(pool.nodes(), pool.version()), matches)) {
        break;
      }
    }
    return false;
  }
  std::vector<Offer> offers;
  for (const Node& node : pool.nodes()) {
    if (counts(node)) offers.push_back({pool.find(node.name), node.total});
  }
  return layAllParts(autocluster, offers, When::later, pool).has_value();
}

}  // namespace gangway::policy
