// Fences over the real ReliableChannel, on a seeded network that loses, repeats and reorders messages.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>
#include <set>

#include "mpi/exchange/fences.hpp"

namespace gangway::mpi {
namespace {

class Network {
 public:
  struct Node {
    Node(Network& network, NodeIndex self)
        : channel(
              [&network, self](NodeIndex to, std::string_view bytes) { network.transmit(self, to, bytes); },
              [this](NodeIndex /*from*/, std::string_view message) { fences.receive(message); }),
          fences(self, [this](NodeIndex to, std::string_view message) { channel.post(to, message); }) {}

    ReliableChannel channel;
    Fences fences;
    std::set<NodeIndex> contacts;
    std::vector<std::string> results;
  };

  Network(NodeIndex count, unsigned seed, unsigned lossPercent) : random_(seed), lossPercent_(lossPercent) {
    for (NodeIndex self = 0; self < count; ++self) nodes.emplace_back(*this, self);
    everyone.resize(count);
    std::iota(everyone.begin(), everyone.end(), 0);
  }

  // The result is kept with its letters sorted, since their order is free.
  void enter(NodeIndex self, const std::string& name, const std::vector<NodeIndex>& among,
             const std::string& data) {
    nodes[self].fences.enter(name, among, data, [this, self](std::string all) {
      std::ranges::sort(all);
      nodes[self].results.push_back(std::move(all));
    });
  }

  // Until all mail has arrived. Returns the number of rounds.
  int run() {
    int rounds = 0;
    for (; !std::ranges::all_of(nodes, [](const Node& node) { return node.channel.settled(); }); ++rounds) {
      if (inFlight_.empty()) {
        for (Node& node : nodes) node.channel.repeat();
      }
      auto round = std::exchange(inFlight_, {});
      if (lossPercent_ > 0) std::ranges::shuffle(round, random_);
      for (const auto& [from, to, bytes] : round) nodes[to].channel.receive(from, bytes);
    }
    return rounds;
  }

  std::deque<Node> nodes;
  std::vector<NodeIndex> everyone;

 private:
  void transmit(NodeIndex from, NodeIndex to, std::string_view bytes) {
    nodes[from].contacts.insert(to);
    if (random_() % 100 >= lossPercent_) inFlight_.emplace_back(from, to, bytes);
    if (random_() % 100 < lossPercent_) inFlight_.emplace_back(from, to, bytes);
  }

  std::mt19937 random_;
  unsigned lossPercent_;
  std::vector<std::tuple<NodeIndex, NodeIndex, std::string>> inFlight_;
};

TEST(Fences, OneNodePassesAtOnce) {
  Network network(1, 0, 0);
  network.enter(0, "f", {0}, "x");
  EXPECT_EQ(network.nodes[0].results, std::vector<std::string>{"x"});
}

TEST(Fences, NobodyLeavesBeforeAllHaveEntered) {
  Network network(20, 0, 0);
  for (NodeIndex self = 0; self < 19; ++self) network.enter(self, "f", network.everyone, "");
  network.run();
  for (const auto& node : network.nodes) EXPECT_TRUE(node.results.empty());
  network.enter(19, "f", network.everyone, "");
  network.run();
  for (const auto& node : network.nodes) EXPECT_EQ(node.results.size(), 1U);
}

TEST(Fences, EveryoneGetsEachContributionOnceWhateverTheNetworkDoes) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Network network(1 + seed % 26, seed, 30);
    std::string lower;
    std::string upper;
    for (const NodeIndex self : network.everyone) {
      network.enter(self, "f", network.everyone, {lower.append(1, static_cast<char>('a' + self)).back()});
      network.enter(self, "f", network.everyone, {upper.append(1, static_cast<char>('A' + self)).back()});
    }
    network.run();
    for (const auto& node : network.nodes)
      ASSERT_EQ(node.results, (std::vector{lower, upper})) << "seed " << seed;
  }
}

TEST(Fences, SubsetsDoNotMix) {
  Network network(4, 1, 0);
  network.enter(3, "odd", {1, 3}, "d");
  network.enter(3, "high", {2, 3}, "D");
  network.enter(2, "high", {2, 3}, "C");
  network.run();
  network.enter(1, "odd", {1, 3}, "b");
  network.run();
  EXPECT_TRUE(network.nodes[0].results.empty());
  EXPECT_EQ(network.nodes[3].results, (std::vector<std::string>{"CD", "bd"}));
}

TEST(Fences, AThousandNodesTakeFewRoundsAndFewConnections) {
  Network network(1024, 0, 0);
  for (const NodeIndex self : network.everyone) network.enter(self, "f", network.everyone, "");
  // Four levels up, four down, and the last acknowledgements.
  const int rounds = network.run();
  EXPECT_EQ(rounds, 9);
  std::size_t contacts = 0;
  for (const auto& node : network.nodes) {
    EXPECT_EQ(node.results.size(), 1U);
    contacts = std::max(contacts, node.contacts.size());
  }
  EXPECT_LE(contacts, fenceArity + 1);
  // For the benchmarks' table.
  RecordProperty("rounds", rounds);
  RecordProperty("contacts", static_cast<int>(contacts));
}

TEST(ReliableChannel, APeerIsSilentOnlyWhileItOwesAnAcknowledgement) {
  std::string peerMessage;
  const Send keep = [&](NodeIndex, std::string_view bytes) { peerMessage = bytes; };
  ReliableChannel channel(keep, {});
  ReliableChannel peer(keep, [](NodeIndex, std::string_view) {});
  channel.post(1, "x");
  const std::string first = peerMessage;
  for (int round = 0; round < 3; ++round) channel.repeat();
  EXPECT_EQ(channel.silentFor(3), std::nullopt);
  channel.repeat();
  EXPECT_EQ(channel.silentFor(3), NodeIndex{1});

  peer.receive(0, first);
  channel.receive(1, std::string(peerMessage));
  channel.repeat();
  EXPECT_EQ(channel.silentFor(0), std::nullopt);

  channel.post(1, "y");
  channel.repeat();
  channel.gone(1);
  EXPECT_EQ(channel.silentFor(0), std::nullopt);
}

TEST(ReliableChannel, ASlowPeerMessageIsSentOnceAndALostOneTwice) {
  for (const bool lost : {false, true}) {
    std::deque<std::string> there;
    std::deque<std::string> back;
    std::size_t sentBytes = 0;
    int deliveries = 0;
    ReliableChannel channel(
        [&](NodeIndex, std::string_view bytes) {
          sentBytes += bytes.size();
          there.emplace_back(bytes);
        },
        {});
    ReliableChannel peer([&](NodeIndex, std::string_view bytes) { back.emplace_back(bytes); },
                         [&](NodeIndex, std::string_view) { ++deliveries; });
    constexpr std::size_t size = 1'000'000;
    channel.post(1, std::string(size, 'x'));
    if (lost) there.clear();
    for (int round = 0; round < 20; ++round) channel.repeat();
    while (!there.empty()) {
      for (const std::string& peerMessage : std::exchange(there, {})) peer.receive(0, peerMessage);
      for (const std::string& peerMessage : std::exchange(back, {})) channel.receive(1, peerMessage);
    }
    EXPECT_TRUE(channel.settled());
    EXPECT_EQ(deliveries, 1);
    EXPECT_EQ(sentBytes / size, lost ? 2U : 1U);
  }
}

TEST(ReliableChannel, RepeatsOnlyAfterAWholeSilentIntervalAndNeverToTheDead) {
  int peerMessages = 0;
  ReliableChannel channel([&](NodeIndex, std::string_view) { ++peerMessages; }, {});
  channel.post(1, "x");
  channel.repeat();
  EXPECT_EQ(peerMessages, 1);
  channel.repeat();
  EXPECT_EQ(peerMessages, 2);
  channel.gone(1);
  channel.post(1, "y");
  EXPECT_TRUE(channel.settled());
  EXPECT_EQ(peerMessages, 2);
}

}  // namespace
}  // namespace gangway::mpi
