#include "launcher/probe/rounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>
#include <set>

namespace gangway::probe {
namespace {

class Pairing {
 public:
  explicit Pairing(std::size_t nodes) : nodes_(nodes) {}

  void beginRound() { rounds_.emplace_back(nodes_, -1); }
  void pair(std::size_t a, std::size_t b) {
    if (std::max(a, b) >= nodes_ || !paired_.insert(std::minmax(a, b)).second) return;
    rounds_.back()[a] = static_cast<int>(b);
    rounds_.back()[b] = static_cast<int>(a);
  }
  std::vector<Round> take() { return std::move(rounds_); }

 private:
  std::size_t nodes_;
  std::set<std::pair<std::size_t, std::size_t>> paired_;
  std::vector<Round> rounds_;
};

}  // namespace

std::vector<Round> planRounds(std::size_t nodes, bool allPairs) {
  if (nodes < 2) return {};
  Pairing pairing(nodes);
  const auto bits = static_cast<std::size_t>(std::bit_width(nodes - 1));
  // As in a tournament: one seat stays, and the others move on by one. With an odd count, that seat is empty.
  const std::size_t moving = nodes - 1 + nodes % 2;
  if (allPairs || moving <= 2 * bits + 2) {
    for (std::size_t round = 0; round < moving; ++round) {
      pairing.beginRound();
      pairing.pair(round, moving);
      for (std::size_t step = 1; step <= moving / 2; ++step)
        pairing.pair((round + step) % moving, (round + moving - step) % moving);
    }
    return pairing.take();
  }
  for (std::size_t bit = 0; bit < bits; ++bit) {
    pairing.beginRound();
    for (std::size_t node = 0; node < nodes; ++node) pairing.pair(node, node ^ (std::size_t{1} << bit));
  }
  std::vector<std::size_t> order(nodes);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(nodes);
  for (std::size_t round = 0; round < bits + 2; ++round) {
    pairing.beginRound();
    std::ranges::shuffle(order, random);
    for (std::size_t at = 0; at + 1 < nodes; at += 2) pairing.pair(order[at], order[at + 1]);
  }
  return pairing.take();
}

std::string planText(const std::vector<ProbedNode>& nodes, const std::vector<Round>& rounds,
                     const KeptResults& kept) {
  constexpr std::int64_t mostMebibytes = 2048;
  std::string text = fmt::format("{} {}\n", nodes.size(), rounds.size());
  for (const ProbedNode& node : nodes) {
    const auto found = kept.find(node.name);
    const ProbedNode earlier = found != kept.end() ? found->second : ProbedNode();
    const double memory =
        earlier.domains.empty() ? 0 : std::ranges::min(earlier.domains, {}, &Domain::memory).memory;
    text += fmt::format("{} {} {} {} {} {}\n", node.name, node.kind,
                        std::clamp<std::int64_t>(node.memory.count / 8, 1, mostMebibytes),
                        earlier.arithmetic(), memory, earlier.bestLink().bandwidth);
  }
  for (const Round& round : rounds) text += fmt::format("{}\n", fmt::join(round, " "));
  return text;
}

}  // namespace gangway::probe
