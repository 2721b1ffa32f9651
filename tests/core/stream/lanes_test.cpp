#include "core/stream/lanes.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <string>

#include "core/text/error.hpp"

namespace gangway::stream {
namespace {

// A sender and a receiver, with a connection between them that keeps what is under way until it is told.
struct Wire {
  void transmit() {
    while (const Piece* piece = sender.next()) pieces.push_back(*piece);
  }
  void deliverPiece() {
    if (pieces.empty()) return;
    if (receiver.accept(pieces.front().offset, pieces.front().bytes.size())) got += pieces.front().bytes;
    pieces.pop_front();
    if (receiver.owesAcknowledgement() || pieces.empty()) words.push_back(receiver.acknowledge());
  }
  void deliverWord() {
    if (words.empty()) return;
    sender.acknowledge(words.front());
    words.pop_front();
  }
  void take(std::size_t most) {
    const std::size_t count = std::min(most, got.size() - taken);
    taken += count;
    receiver.taken(count);
    if (receiver.owesAcknowledgement()) words.push_back(receiver.acknowledge());
  }
  void reconnect() {
    pieces.clear();
    words = {receiver.acknowledge()};
    sender.rewind();
  }
  // Writes for as long as there is room, with a consumer that takes nothing. Gives the number of bytes.
  std::size_t fill() {
    std::size_t written = 0;
    while (const std::size_t room = sender.room()) {
      sender.write(std::string(room, 'x'));
      written += room;
      transmit();
      deliverPiece();
      deliverWord();
    }
    return written;
  }

  LaneSender sender;
  LaneReceiver receiver;
  std::deque<Piece> pieces;
  std::deque<Acknowledgement> words;
  std::string got;
  std::size_t taken = 0;
};

TEST(Lanes, EveryByteArrivesOnceAndWithinTheWindowWhereverConnectionsBreak) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    Wire wire;
    std::string sent;
    for (int turn = 0; !wire.sender.ended() || !wire.sender.delivered(); ++turn) {
      ASSERT_LT(turn, 1'000'000) << "seed " << seed;
      const std::size_t size = std::size_t{1} << (random() % 18);
      const auto event = random() % 100;
      if (event < 30 && sent.size() < 3 * windowBytes) {
        const std::string bytes(std::min(size, wire.sender.room()), static_cast<char>(random()));
        wire.sender.write(bytes);
        sent += bytes;
      }
      if (sent.size() >= 3 * windowBytes) wire.sender.end();
      if (event >= 30 && event < 45) wire.transmit();
      if (event >= 45 && event < 75) wire.deliverPiece();
      if (event >= 75 && event < 90) wire.deliverWord();
      if (event >= 90 && event < 99) wire.take(size);
      if (event == 99) wire.reconnect();
      ASSERT_LE(sent.size(), wire.taken + windowBytes) << "seed " << seed;
    }
    EXPECT_TRUE(wire.got == sent) << "seed " << seed;
    EXPECT_TRUE(wire.receiver.ended());
  }
}

TEST(Lanes, AFlushGoesBeyondTheCreditButNotWithoutBound) {
  Wire wire;
  EXPECT_EQ(wire.fill(), windowBytes);
  wire.sender.flush();
  EXPECT_EQ(wire.fill(), flushBytes);
}

TEST(Lanes, ASmallerWindowHoldsAndStillLetsEverythingPass) {
  constexpr std::size_t window = 16'384;
  Wire wire{LaneSender(window), LaneReceiver(window)};
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(wire.fill(), window);
    wire.take(window);
    wire.deliverWord();
  }
}

TEST(Lanes, TinyWritesAreJoinedOnceManyAreUnderWay) {
  Wire wire;
  for (int count = 0; count < 10'000; ++count) {
    wire.sender.write("x");
    wire.transmit();
  }
  EXPECT_EQ(wire.pieces.size(), maxPiecesUnderWay);
  while (!wire.pieces.empty()) wire.deliverPiece();
  wire.deliverWord();
  wire.transmit();
  ASSERT_EQ(wire.pieces.size(), 1U);
  EXPECT_EQ(wire.pieces.front().bytes.size(), 10'000 - maxPiecesUnderWay);
}

TEST(Lanes, AnEndThatBreaksTheRulesIsRefused) {
  EXPECT_THROW(LaneSender().acknowledge({1, windowBytes}), Error);
  EXPECT_THROW(LaneSender().acknowledge({0, windowBytes + 1}), Error);
  EXPECT_THROW(LaneReceiver().accept(1, 1), Error);
  EXPECT_THROW(LaneReceiver().accept(0, windowBytes + flushBytes + 1), Error);
}

}  // namespace
}  // namespace gangway::stream
