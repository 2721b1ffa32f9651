// Pools too large for namespaces, with made-up figures.
#include "launcher/probe/diagnosis.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>
#include <functional>
#include <random>
#include <set>

#include "launcher/probe/rounds.hpp"

namespace gangway::probe {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Every figure has up to a tenth of noise. `bandwidthOf` gives a link's without.
std::vector<ProbedNode> madeUpPool(std::size_t count, const std::function<double(int, int)>& bandwidthOf) {
  std::mt19937 random(7);
  const auto noisy = [&](double figure) { return figure * std::uniform_real_distribution(0.9, 1.0)(random); };
  std::vector<ProbedNode> nodes;
  nodes.reserve(count);
  for (std::size_t at = 0; at < count; ++at)
    nodes.push_back({.name = fmt::format("n{}", at),
                     .domains = {{0, 8, noisy(10), noisy(80)}, {1, 8, noisy(10), noisy(80)}}});
  for (const Round& round : planRounds(count, false)) {
    for (std::size_t at = 0; at < count; ++at) {
      if (round[at] <= static_cast<int>(at)) continue;
      ProbedNode& peer = nodes[static_cast<std::size_t>(round[at])];
      const double bandwidth = noisy(bandwidthOf(static_cast<int>(at), round[at]));
      nodes[at].links[peer.name] = peer.links[nodes[at].name] = {2, bandwidth, 2, bandwidth};
    }
  }
  return nodes;
}

double evenLinks(int /*a*/, int /*b*/) {
  return 12;
}

std::vector<std::string> namedIn(const Diagnosis& diagnosis) {
  std::vector<std::string> named;
  named.reserve(diagnosis.findings.size());
  for (const auto& [kind, nodes, text] : diagnosis.findings)
    named.push_back(kind + " " + nodes.front() + (nodes.size() > 1 ? " " + nodes.back() : ""));
  return named;
}

TEST(Rounds, PairEachNodeOnceInARoundAndNoPairTwice) {
  for (const std::size_t nodes : {1U, 2U, 3U, 8U, 9U, 17U, 100U, 1024U}) {
    for (const bool all : {false, nodes <= 100}) {
      const std::vector<Round> rounds = planRounds(nodes, all);
      std::set<std::pair<int, int>> pairs;
      for (const Round& round : rounds) {
        for (int at = 0; const int partner : round) {
          if (partner >= 0) {
            EXPECT_EQ(round.at(static_cast<std::size_t>(partner)), at);
            EXPECT_TRUE(partner != at && pairs.emplace(at, partner).second);
          }
          ++at;
        }
      }
      if (all || nodes <= 9) {
        EXPECT_EQ(pairs.size(), nodes * (nodes - 1));
      } else {
        EXPECT_EQ(rounds.size(), 2 * static_cast<std::size_t>(std::bit_width(nodes - 1)) + 2);
      }
    }
  }
}

TEST(Diagnosis, AHealthyPoolHasNoFinding) {
  for (const std::size_t nodes : {1U, 2U, 5U, 500U})
    EXPECT_THAT(diagnose(madeUpPool(nodes, evenLinks), {}, {}).findings, IsEmpty()) << nodes;
}

TEST(Diagnosis, NamesSlowNodesAndLinksAndNotTheirPartners) {
  auto nodes =
      madeUpPool(200, [](int a, int b) { return a == 77 || b == 77 || (a == 4 && b == 5) ? 1.0 : 12.0; });
  nodes[150].domains[1].memory = 50;
  const Diagnosis diagnosis = diagnose(nodes, {}, {});
  EXPECT_THAT(namedIn(diagnosis), ElementsAre("slow_node n150", "slow_network n77", "slow_link n4 n5"));
  EXPECT_THAT(diagnosis.findings[0].text, HasSubstr("its memory in NUMA node 1 moves 50.0 GB/s"));
}

TEST(Diagnosis, ALinkIsNotBlamedForTimeThatItsEndsWaitedForACore) {
  auto nodes = madeUpPool(8, evenLinks);
  nodes[0].links["n1"] = nodes[1].links["n0"] = {3000, 1, 0, 40};
  EXPECT_THAT(diagnose(nodes, {}, {}).findings, IsEmpty());
}

TEST(Diagnosis, ComparesOnlyLikeHardware) {
  auto nodes = madeUpPool(40, [](int /*a*/, int b) { return b >= 32 ? 1.0 : 12.0; });
  for (std::size_t at = 32; at < 40; ++at) nodes[at].kind = 1, nodes[at].domains = {{0, 4, 3, 20}};
  EXPECT_THAT(diagnose(nodes, {}, {}).findings, IsEmpty());
}

TEST(Diagnosis, FindsSwitchesAndAcceptsThemOnceConfigured) {
  auto nodes = madeUpPool(96, [](int a, int b) { return a / 24 == b / 24 ? 12.0 : 2.0; });
  const Diagnosis diagnosis = diagnose(nodes, {}, {});
  EXPECT_THAT(namedIn(diagnosis), ElementsAre("switches n0 n95"));
  EXPECT_THAT(diagnosis.switchTable, HasSubstr("[switches.group2]\nnodes = \"n[24-47]\""));
  for (std::size_t at = 0; at < nodes.size(); ++at) nodes[at].switchName = fmt::format("leaf{}", at / 24);
  EXPECT_THAT(diagnose(nodes, {}, {}).findings, IsEmpty());
  nodes[30].switchName = "leaf0";
  EXPECT_THAT(diagnose(nodes, {}, {}).findings.at(0).text, HasSubstr("on the switch leaf0"));
}

TEST(Diagnosis, KeptResultsShowDriftAndStandInForLikeNodes) {
  const auto pool = madeUpPool(4, evenLinks);
  ProbedNode again = pool[0];
  again.links.clear();
  again.domains[0].arithmetic = 4;
  EXPECT_THAT(namedIn(diagnose({again}, {pool[1], pool[2]}, {{"n0", pool[0]}})),
              ElementsAre("slow_node n0", "drift n0"));
}

}  // namespace
}  // namespace gangway::probe
