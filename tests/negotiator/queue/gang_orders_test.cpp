// What the start of a wide gang costs, counted in bytes.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/text/stable_hash.hpp"
#include "core/topology/topology.hpp"
#include "core/wire/roster.hpp"
#include "negotiator/queue/queue.hpp"
#include "tests/simulation/pool.hpp"

namespace gangway {
namespace {

using NodeNamer = std::function<std::string(std::size_t)>;

std::string countedName(std::size_t node) {
  return fmt::format("node{:05}", node);
}

std::string hashedName(std::size_t node) {
  return fmt::format("{:016x}", stableHash(countedName(node)));
}

// A queue that has just started the gang on all its nodes, of one CPU each.
struct StartedGang {
  StartedGang(std::size_t nodes, const NodeNamer& nameOf, Cluster gang) {
    const std::string topology = pretendTopology("core:1 pu:1");
    queue.join({.name = "login"}, LinkId{1}, now);
    for (std::size_t node = 0; node < nodes; ++node) {
      const std::string name = nameOf(node);
      queue.join({name, NodeOffer{name, name, true, topology, false, {4096}, {4096}}, name + ":7461", 1},
                 LinkId{node + 2}, now);
    }
    queue.submit(std::move(gang), {"user", true, "host", "login", true}, "", now);
    queue.advance(now);
    for (AgentOrder& order : queue.takeEffects(now).orders) {
      if (auto* start = std::get_if<wire::Start>(&order.message)) orders.push_back(std::move(*start));
    }
    EXPECT_EQ(orders.size(), nodes);
  }

  std::size_t bytesForEachNode() const {
    std::size_t bytes = 0;
    for (const wire::Start& order : orders) bytes += wire::encode(wire::ToAgent(order)).size();
    return bytes / orders.size();
  }

  // What the submit host is told of the last node.
  wire::Start described() {
    queue.answer("login", wire::PlacementQuery{1, orders.back().attempt, orders.back().slots.front().node});
    return std::get<wire::PlacementAnswer>(queue.takeEffects(now).orders.back().message).start.value();
  }

  const Time now{std::chrono::seconds(1'700'000'000)};
  Queue queue{PoolConfig{}, Stored{}, now};
  std::vector<wire::Start> orders;
};

TEST(GangOrders, EachNodeIsSentAsMuchAtAnyWidthWhateverTheNodesAreCalled) {
  for (const NodeNamer& nameOf : {NodeNamer(countedName), NodeNamer(hashedName)}) {
    const std::size_t least = StartedGang(10, nameOf, simulation::gangJob(10)).bytesForEachNode();
    for (const std::size_t nodes : {100U, 1000U}) {
      StartedGang gang(nodes, nameOf, simulation::gangJob(nodes));
      EXPECT_LT(gang.bytesForEachNode(), least * 11 / 10) << nodes;
      EXPECT_LT(wire::encode(wire::ToAgent(gang.described())).size(), least * 11 / 10) << nodes;
    }
  }
}

TEST(GangOrders, ANodeIsSentOnlyItsOwnPartsAndTheFirst) {
  constexpr std::uint32_t nodes = 20;
  Cluster cluster = simulation::gangJob(1, {{"SlotsPerNode", "0"}});
  cluster.rows = nodes;
  for (std::uint32_t row = 0; row < nodes; ++row) cluster.environments.push_back(fmt::format("ROW={}", row));
  for (const wire::Start& order : StartedGang(nodes, countedName, cluster).orders) {
    const Slot& slot = order.slots.at(0);
    EXPECT_EQ(order.parts.size(), slot.rank == 0 ? 1U : 2U);
    EXPECT_EQ(order.parts.front().environment, "ROW=0");
    EXPECT_EQ(order.partOf(slot).environment, fmt::format("ROW={}", slot.rank));
  }
}

TEST(GangOrders, ALargeRosterGoesToTheFirstNodeAndTheOthersLearnTheirParent) {
  StartedGang gang(100, hashedName, simulation::gangJob(100));
  std::ranges::sort(gang.orders, {}, [](const wire::Start& order) { return order.gang->self; });
  const std::string roster = gang.orders.front().gang->roster;
  const std::string hosts = gang.queue.jobs().from({})->ad().get("AllRemoteHosts").text();
  for (wire::Start& order : gang.orders) {
    const std::uint32_t self = order.gang->self;
    EXPECT_EQ(order.gang->roster.empty(), self > 0);
    order.gang->roster = roster;
    wire::unpackRoster(order);
    EXPECT_EQ(order.parts.front().ad.at("AllRemoteHosts"), hosts);
    if (self > 0) {
      EXPECT_EQ(order.gang->parent.value().address, order.gang->nodes[wire::parentInGang(self)].address);
    }
  }
}

TEST(GangOrders, TheSubmitHostIsToldAllHostsIfTheJobReadsThem) {
  StartedGang gang(2, countedName, simulation::gangJob(2, {{"Arguments", "\"$$([allremotehosts])\""}}));
  EXPECT_EQ(gang.described().parts.front().ad.at("AllRemoteHosts"), "\"node00000,node00001\"");
}

}  // namespace
}  // namespace gangway
