#include "mpi/exchange/output_routes.hpp"

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

GangPlan planNaming(NodeIndex self, const std::string& output, const std::string& firstAddress = "") {
  return {.self = self,
          .ranks = {{.process = {.output = output}, .sharesOutput = true}},
          .firstAddress = firstAddress};
}

TEST(Rendezvous, AFilesWriterIsTheFirstNodeThatNamesIt) {
  const std::vector plans{planNaming(0, "/w/master"), planNaming(1, "/w/workers"),
                          planNaming(2, "/w/workers"), planNaming(3, "/dev/full"),
                          planNaming(4, "/dev/full")};
  std::string all;
  for (const GangPlan& plan : plans) all.insert(0, introduction(plan, plan.self == 0 ? 20001 : 0));
  EXPECT_TRUE(rendezvousOf(plans[0], all).senders.empty());
  EXPECT_EQ(rendezvousOf(plans[1], all).senders, std::set<NodeIndex>{2});
  EXPECT_EQ(rendezvousOf(plans[2], all).writers, (std::map<std::string, NodeIndex>{{"/w/workers", 1}}));
  EXPECT_TRUE(rendezvousOf(plans[4], all).writers.empty());
  EXPECT_EQ(rendezvousOf(plans[4], all).port, 20001);
}

TEST(Rendezvous, TheFirstNodesAddressIsOneThatOthersReach) {
  const GangPlan first = planNaming(0, "/w/out", "127.0.0.1");
  const std::string all = introduction(first, 1) + introduction(planNaming(1, "/w/out", "10.0.0.1"), 0);
  EXPECT_EQ(rendezvousOf(first, all).address, "10.0.0.1");
}

// Node 0 writes the file for nodes 1 and 2.
class OutputRoutesTest : public testing::Test {
 protected:
  struct Node {
    std::optional<OutputRoutes> routes;
    std::deque<std::function<void()>> inbox;
    std::string written;
    std::size_t released = 0;
    bool closed = false;
    bool cut = false;
  };

  OutputRoutesTest() {
    for (NodeIndex self = 0; self < 3; ++self) {
      Node& node = nodes.at(self);
      const auto send = [this, self](NodeIndex to, std::string_view bytes) {
        if (nodes.at(self).cut || nodes.at(to).cut) return;
        nodes.at(to).inbox.emplace_back(
            [this, self, to, message = std::string(bytes)] { nodes.at(to).routes->receive(self, message); });
      };
      const auto append = [&node](const std::string& batch, std::function<void()> done) {
        EXPECT_FALSE(node.closed);
        for (FieldReader reader(batch); !reader.rest().empty(); node.written += reader.text())
          EXPECT_EQ(reader.text(), "out");
        node.inbox.push_back(std::move(done));
      };
      node.routes.emplace(OutputRoutes::Handlers{send, append,
                                                 [&node](std::size_t bytes) { node.released += bytes; },
                                                 [&node] { node.closed = true; }});
      node.routes->start(self == 0 ? Rendezvous{.senders = {1, 2}} : Rendezvous{.writers = {{"out", 0}}});
    }
  }

  static bool step(Node& node) {
    if (node.inbox.empty()) return false;
    const auto task = std::move(node.inbox.front());
    node.inbox.pop_front();
    task();
    return true;
  }
  void settle() {
    while (step(nodes[0]) || step(nodes[1]) || step(nodes[2])) continue;
  }
  void finishAll() {
    for (Node& node : nodes) node.routes->finish();
    settle();
  }
  void tickAll(int times) {
    for (int time = 0; time < times; ++time, settle()) {
      for (Node& node : nodes) node.routes->tick(3);
    }
  }

  std::array<Node, 3> nodes;
};

TEST_F(OutputRoutesTest, EachSendersLinesArriveOnceAndInOrder) {
  std::mt19937 chance(1);
  std::array<std::string, 3> sent;
  for (int turn = 0; turn < 3000; ++turn) {
    const std::size_t sender = 1 + chance() % 2;
    const std::string line(1, static_cast<char>((sender == 1 ? 'a' : 'A') + turn % 26));
    nodes.at(sender).routes->take("out", line);
    sent.at(sender) += line;
    step(nodes.at(chance() % 3));
  }
  finishAll();
  std::array<std::string, 3> arrived;
  for (const char line : nodes[0].written) arrived.at(line >= 'a' ? 1 : 2) += line;
  EXPECT_EQ(arrived, sent);
  for (std::size_t node = 0; node < 3; ++node) {
    EXPECT_TRUE(nodes.at(node).closed);
    EXPECT_EQ(nodes.at(node).released, sent.at(node).size());
  }
  EXPECT_EQ(nodes[1].written + nodes[2].written, "");
}

TEST_F(OutputRoutesTest, TheWriterWaitsForASenderThatAnswers) {
  nodes[0].routes->finish();
  for (int time = 0; time < 20; ++time, settle()) nodes[0].routes->tick(3);
  nodes[1].routes->take("out", "late");
  nodes[1].routes->finish();
  nodes[2].routes->finish();
  settle();
  EXPECT_EQ(nodes[0].written, "late");
  EXPECT_TRUE(nodes[0].closed);
}

TEST_F(OutputRoutesTest, ANodeThatIsCutOffWritesItsLinesItselfAndHoldsNobodyUp) {
  nodes[1].cut = true;
  nodes[1].routes->take("out", "a");
  nodes[1].routes->take("out", "b");
  finishAll();
  tickAll(3);
  EXPECT_FALSE(nodes[0].closed || nodes[1].closed);
  tickAll(1);
  EXPECT_TRUE(nodes[0].closed && nodes[1].closed && nodes[2].closed);
  EXPECT_EQ(nodes[1].written, "ab");
}

TEST_F(OutputRoutesTest, SoDoesOneWhoseWriterHasEnded) {
  nodes[0].cut = true;
  nodes[1].routes->take("out", "a");
  nodes[1].routes->gone(0);
  nodes[1].routes->take("out", "b");
  settle();
  EXPECT_EQ(nodes[1].written, "ab");
  EXPECT_EQ(nodes[1].released, 2U);
}

}  // namespace
}  // namespace gangway::mpi
