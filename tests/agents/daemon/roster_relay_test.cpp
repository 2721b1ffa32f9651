#include "agents/daemon/roster_relay.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <deque>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "core/wire/roster.hpp"

namespace gangway::agent {
namespace {

using namespace std::chrono_literals;

// The agents of a gang whose roster is too large for its orders.
class RosterRelayTest : public testing::Test {
 protected:
  static constexpr std::uint32_t width = 100;

  struct Agent {
    std::optional<RosterRelay> relay;
    StartOrder order;
    std::optional<Fault> fault;
    std::size_t rostersSent = 0;

    bool isComplete() const { return order && order->gang->nodes.size() == width; }
  };

  RosterRelayTest() {
    for (std::uint32_t node = 0; node < width; ++node) {
      const std::string name = fmt::format("{:x}", random());
      gang.nodes.push_back({name, name + ":1", name});
      gang.nodeOfRank.push_back(node);
      gang.cpusOfNode.push_back(1);
      const auto send = [this, node](const wire::Peer& to, const RoutedMessage& message) {
        EXPECT_EQ(to.address, gang.nodes.at(message.to).address);
        if (message.kind == RoutedMessage::Kind::roster) ++agents[node].rostersSent;
        underWay.push_back(message);
      };
      agents[node].relay.emplace(
          loop, RosterRelay::Handlers{[this, node](AttemptId) { return agents[node].order.get(); }, send,
                                      [this] { return timeout; }});
    }
  }

  void start(std::uint32_t node) {
    wire::Start order{.slots = {{.node = gang.nodes[node].name, .rank = node}},
                      .gang = wire::Gang{.self = node}};
    if (node == 0) order.gang->roster = wire::packRoster(gang);
    if (node > 0) order.gang->parent = gang.nodes[wire::parentInGang(node)];
    Agent& agent = agents[node];
    agent.order = std::make_shared<const wire::Start>(order);
    agent.relay->complete(agent.order, [&agent](const StartOrder& whole, std::optional<Fault> fault) {
      agent.order = whole;
      agent.fault = std::move(fault);
    });
  }

  void deliver(unsigned percentLost = 0) {
    for (; !underWay.empty(); underWay.pop_front()) {
      const RoutedMessage& message = underWay.front();
      if (random() % 100 >= percentLost)
        agents[message.to].relay->receive(gang.nodes[message.from].name, message);
    }
  }

  void repeatAll(unsigned percentLost = 0) {
    for (Agent& agent : agents) agent.relay->repeat();
    deliver(percentLost);
  }

  Loop loop;
  std::mt19937_64 random{1};
  wire::Gang gang;
  std::vector<Agent> agents{width};
  std::deque<RoutedMessage> underWay;
  std::optional<Duration> timeout = 100s;
};

TEST_F(RosterRelayTest, ReachesAllWithoutARepeatInAnyOrderOfStartsAndNoNodeSendsMany) {
  std::vector<std::uint32_t> nodes(width);
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::shuffle(nodes, random);
  for (const std::uint32_t node : nodes) {
    start(node);
    deliver();
  }
  for (const Agent& agent : agents) {
    EXPECT_TRUE(agent.isComplete());
    EXPECT_LE(agent.rostersSent, 2 * wire::rosterArity);
  }
}

TEST_F(RosterRelayTest, OutlastsLostMessages) {
  for (std::uint32_t node = 0; node < width; ++node) start(node);
  for (int second = 0; second < 60; ++second) repeatAll(50);
  EXPECT_TRUE(std::ranges::all_of(agents, &Agent::isComplete));
}

TEST_F(RosterRelayTest, BlamesASilentParentButNotWhileTheNegotiatorIsAway) {
  for (std::uint32_t node = 1; node < width; ++node) start(node);
  timeout.reset();
  for (int second = 0; second < 20; ++second) repeatAll();
  timeout = 5s;
  for (int second = 0; second < 5; ++second) repeatAll();
  EXPECT_FALSE(agents[1].fault);
  repeatAll();
  EXPECT_EQ(agents[1].fault.value().errorNumber, EHOSTUNREACH);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "no answer from node " + gang.nodes[0].name,
                      agents[1].fault->reason);
  EXPECT_FALSE(agents[9].fault);
  agents[9].relay->abandon({});
  EXPECT_TRUE(agents[9].fault);
}

TEST_F(RosterRelayTest, DealsOnlyWithTheNodesThatItsOrderNames) {
  start(0);
  start(1);
  underWay.clear();
  agents[0].relay->receive("other", {.from = 1, .kind = RoutedMessage::Kind::rosterRequest});
  EXPECT_TRUE(underWay.empty());
  agents[1].relay->receive("other", {.bytes = wire::packRoster(gang), .kind = RoutedMessage::Kind::roster});
  EXPECT_FALSE(agents[1].isComplete());
  agents[1].relay->receive(gang.nodes[0].name, {.bytes = "damaged", .kind = RoutedMessage::Kind::roster});
  EXPECT_EQ(agents[1].fault.value().code, HoldCode::cannotStart);
}

}  // namespace
}  // namespace gangway::agent
