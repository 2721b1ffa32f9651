#include "core/wire/roster.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>

#include "core/text/error.hpp"
#include "core/wire/archive.hpp"

namespace gangway::wire {
namespace {

// As the gang's first node gets it.
Start orderWith(std::string roster, const std::string& firstNode) {
  Start order{.parts = {Part{}}, .slots = {{.node = firstNode}}};
  order.gang.emplace().roster = std::move(roster);
  return order;
}

void expectUnpacksAlike(const Gang& gang) {
  Start order = orderWith(packRoster(gang), gang.nodes.front().name);
  unpackRoster(order);
  EXPECT_EQ(pack(order.gang->nodes), pack(gang.nodes));
  EXPECT_EQ(order.gang->nodeOfRank, gang.nodeOfRank);
  EXPECT_EQ(order.gang->cpusOfNode, gang.cpusOfNode);
}

Gang regularGang(std::uint32_t nodes) {
  Gang gang;
  for (std::uint32_t node = 0; node < nodes; ++node) {
    const std::string name = fmt::format("node{}", node + 1);
    gang.nodes.push_back({name, fmt::format("10.1.{}.{}:7461", node / 250, node % 250 + 1), name + ".lan"});
    gang.nodeOfRank.insert(gang.nodeOfRank.end(), 4, node);
    gang.cpusOfNode.push_back(8);
  }
  return gang;
}

TEST(Roster, ThatOfARegularGangGoesWithItsOrdersAtAnyWidth) {
  for (const std::uint32_t nodes : {1U, 100U, 1000U, 10'000U}) {
    const Gang gang = regularGang(nodes);
    // Each subnet is a run.
    EXPECT_LT(packRoster(gang).size(), 100 + nodes / 250 * 25) << nodes;
    EXPECT_LE(packRoster(gang).size(), largestInlineRoster);
    expectUnpacksAlike(gang);
  }
}

TEST(Roster, AnyTextsAndRanksComeBackAsTheyWere) {
  std::mt19937 random(1);
  const auto pick = [&](std::initializer_list<const char*> texts) {
    return texts.begin()[random() % texts.size()];
  };
  for (int trial = 0; trial < 500; ++trial) {
    Gang gang;
    std::uint64_t counter = 0;
    std::string pattern;
    const auto text = [&] {
      if (pattern.empty() || random() % 8 == 0) {
        pattern =
            pick({"{}", "n{}", "n{:03}", "r2n{}x7", "{0}-{0}", "0{}", "{:010}", "same", "[fd00::{:x}]:1"});
        counter = std::stoull(pick({"0", "7", "97", "999999997", "4294967294"}));
      }
      return fmt::format(fmt::runtime(pattern), counter += random() % 8 == 0 ? random() % 3 : 1);
    };
    gang.nodes.resize(1 + random() % 30);
    for (const auto column : {&Peer::name, &Peer::address, &Peer::host}) {
      for (Peer& peer : gang.nodes) peer.*column = random() % 50 == 0 ? "" : text();
    }
    for (int round = 0; round < 3; ++round) {
      for (std::uint32_t node = 0; node < gang.nodes.size(); ++node)
        gang.nodeOfRank.insert(gang.nodeOfRank.end(), random() % 4 == 0 && node > 0 ? random() % 4 : 2, node);
    }
    for (std::size_t node = 0; node < gang.nodes.size(); ++node)
      gang.cpusOfNode.push_back(random() % 2 == 0 ? 4 : 6);
    expectUnpacksAlike(gang);
  }
}

TEST(Roster, GivesTheAdsTheirHostsAndABarePortTheManagersHost) {
  const Gang gang{{{"b", ":7461", "b"}, {"a", "10.0.0.2:7461", "a"}}, {0, 1, 0}, 0, {}, {2, 1}};
  Start order = orderWith(packRoster(gang), "b");
  order.gang->managerHost = "[fd00::1]";
  unpackRoster(order);
  EXPECT_EQ(order.parts.front().ad.at("AllRemoteHosts"), "\"b,a,b\"");
  EXPECT_EQ(order.gang->nodes[0].address, "[fd00::1]:7461");
  EXPECT_EQ(order.gang->nodes[1].address, "10.0.0.2:7461");
}

TEST(Roster, OneThatIsDamagedOrOfAnotherGangIsRefusedOrStaysWithinBounds) {
  const std::string good = packRoster(regularGang(300));
  Start other = orderWith(good, "node2");
  EXPECT_THROW(unpackRoster(other), Error);
  int refused = 0;
  for (std::size_t at = 0; at < good.size(); ++at) {
    for (const char* bytes : {"", "\x7f", "\xff\xff\xff\xff\x0f"}) {
      Start order = orderWith(std::string(good).replace(at, 1, bytes), "node1");
      try {
        unpackRoster(order);
        EXPECT_LT(std::ranges::max(order.gang->nodeOfRank), order.gang->nodes.size());
        EXPECT_EQ(order.gang->nodes.size(), 300U);
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, std::ssize(good));
}

}  // namespace
}  // namespace gangway::wire
