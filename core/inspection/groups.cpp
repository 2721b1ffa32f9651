#include "core/inspection/groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway::inspection {
namespace {

// A larger group is counted, and not named.
constexpr std::size_t mostNamedRanks = 2;

std::string nodesOf(const std::vector<const RankView*>& ranks) {
  constexpr std::size_t longest = 120;
  std::vector<std::string> nodes;
  nodes.reserve(ranks.size());
  for (const RankView* rank : ranks) nodes.push_back(rank->node);
  const std::string folded = foldNodeList(std::move(nodes));
  return folded.size() <= longest ? folded : folded.substr(0, longest) + "…";
}

std::vector<std::uint32_t> numbersOf(const std::vector<const RankView*>& ranks) {
  std::vector<std::uint32_t> numbers;
  numbers.reserve(ranks.size());
  for (const RankView* rank : ranks) numbers.push_back(rank->rank);
  return numbers;
}

std::string named(const std::vector<std::uint32_t>& ranks, const std::string& nodes) {
  return fmt::format("rank{} {} on {}", ranks.size() == 1 ? "" : "s", foldRanks(ranks), nodes);
}

}  // namespace

std::string nameRanks(const std::vector<const RankView*>& ranks) {
  return named(numbersOf(ranks), nodesOf(ranks));
}

std::string PlaceGroup::sentence() const {
  const bool one = ranks.size() == 1;
  const std::string who =
      ranks.size() <= mostNamedRanks ? named(ranks, nodes) : counted(std::ssize(ranks), "rank");
  const char* is = one ? "is" : "are";
  const std::string& first = place.frames.front();
  const std::size_t ownAt = place.inCall ? 1 : 0;
  std::string own = ownAt < place.frames.size() && place.frames[ownAt] != "…" ? place.frames[ownAt] : "";
  if (!own.empty() && !place.source.empty()) own += " (" + place.source + ")";
  if (place.activity == Activity::stopped)
    return fmt::format("{} {} stopped by a signal in {}", who, is, own.empty() ? first : own);
  if (place.activity == Activity::waitingInMpi || place.activity == Activity::pollingMpi) {
    return fmt::format("{} {}{} in {}{}", who, place.activity == Activity::pollingMpi ? "poll" : "wait",
                       one ? "s" : "", first, own.empty() ? "" : ", called from " + own);
  }
  if (own.empty() || !place.inCall) return fmt::format("{} {} in {}", who, is, own.empty() ? first : own);
  return fmt::format("{} {} in {}, which has called {}", who, is, own, first);
}

std::vector<PlaceGroup> groupByPlace(const std::vector<RankView>& ranks) {
  std::map<std::pair<std::vector<std::string>, bool>, std::vector<const RankView*>> members;
  for (const RankView& rank : ranks) {
    if (!rank.place.frames.empty())
      members[{rank.place.frames, rank.place.activity == Activity::stopped}].push_back(&rank);
  }
  std::vector<PlaceGroup> groups;
  for (const auto& [frames, alike] : members) {
    Place place = alike.front()->place;
    if (std::ranges::any_of(alike, [&](const RankView* rank) { return rank->place.source != place.source; }))
      place.source.clear();
    groups.push_back({numbersOf(alike), nodesOf(alike), std::move(place)});
  }
  std::ranges::sort(groups, [](const PlaceGroup& a, const PlaceGroup& b) {
    return a.ranks.size() != b.ranks.size() ? a.ranks.size() > b.ranks.size() : a.ranks < b.ranks;
  });
  return groups;
}

std::string summarizeGroups(const std::vector<PlaceGroup>& groups) {
  constexpr std::size_t fromEachEnd = 2;
  std::vector<std::string> sentences;
  std::int64_t elsewhere = 0;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (at < fromEachEnd || at + fromEachEnd >= groups.size()) {
      sentences.push_back(groups[at].sentence());
    } else {
      elsewhere += std::ssize(groups[at].ranks);
    }
  }
  if (elsewhere > 0) sentences.push_back(counted(elsewhere, "rank") + " elsewhere");
  return join(sentences, "; ");
}

std::optional<Stragglers> findStragglers(const std::vector<RankView>& ranks) {
  // With 30 samples, chance alone rarely puts a rank this far below the rest.
  constexpr double leastGap = 0.4;
  const auto inMpi = [](const RankView& rank) { return rank.shares.of(rank.shares.mpi); };
  std::vector<double> shares;
  for (const RankView& rank : ranks) {
    if (rank.shares.total() > 0) shares.push_back(inMpi(rank));
  }
  if (shares.size() < 2) return std::nullopt;
  std::ranges::sort(shares);
  const double usual = shares[shares.size() / 2];
  if (usual < 0.5) return std::nullopt;
  std::vector<const RankView*> late;
  double theirs = 0;
  for (const RankView& rank : ranks) {
    if (rank.shares.total() == 0 || inMpi(rank) > usual - leastGap) continue;
    late.push_back(&rank);
    theirs = std::max(theirs, inMpi(rank));
  }
  if (late.empty()) return std::nullopt;
  return Stragglers{
      numbersOf(late),
      fmt::format("the others wait for {}: most spend {:.0f}% of their time in MPI, and {} {:.0f}%",
                  nameRanks(late), 100 * usual, late.size() == 1 ? "it" : "these at most", 100 * theirs)};
}

}  // namespace gangway::inspection
