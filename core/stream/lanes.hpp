// The two halves of a lane: a run of bytes that crosses connections which may break. No I/O and no clock.
//
// The sender cuts the bytes into pieces, each with its offset, and keeps a piece until it is acknowledged. On
// a new connection it sends all that it has kept, and the receiver passes over what it already has. An empty
// piece ends the lane, and takes up one offset.
//
// An acknowledgement also has the credit: the offset up to which the sender may go. That grows only as the
// receiver's consumer takes bytes, so a slow reader slows the writer and nothing between them fills up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

namespace gangway::stream {

// How far a sender may be ahead of the acknowledgements, and of the consumer, unless it is given less.
inline constexpr std::size_t windowBytes = std::size_t{1} << 20;
// How much further it may get ahead of the consumer once its writers have ended.
inline constexpr std::size_t flushBytes = std::size_t{64} << 20;
inline constexpr std::size_t pieceBytes = std::size_t{128} << 10;
// So that the frames of many tiny pieces take no more room on their way than the window does.
inline constexpr std::size_t maxPiecesUnderWay = 256;

struct Piece {
  std::uint64_t offset = 0;
  std::string bytes;

  std::uint64_t end() const { return offset + (bytes.empty() ? 1 : bytes.size()); }
};

struct Acknowledgement {
  std::uint64_t received = 0;
  std::uint64_t credit = windowBytes;
};

class LaneSender {
 public:
  LaneSender() = default;
  explicit LaneSender(std::size_t window) : window_(window), latest_{0, window} {}

  // How many bytes write() should be given now.
  std::size_t room() const;
  void write(std::string_view bytes);
  void end();
  // Adds flushBytes to all credit, so that a job can end although its reader is slow.
  void flush() { extraCredit_ = flushBytes; }

  // The next piece to put on the connection, or null. It is valid until the next call.
  const Piece* next(std::size_t mostUnderWay = maxPiecesUnderWay);
  // There is a new connection.
  void rewind() { underWay_ = 0; }
  // Throws Error if it is for what was never sent.
  void acknowledge(Acknowledgement word);

  bool ended() const { return ended_; }
  bool delivered() const { return kept_.empty(); }
  // The same, but for the piece that ends the lane.
  bool bytesDelivered() const { return kept_.empty() || kept_.front().bytes.empty(); }
  // Whether it was ever given a byte.
  bool used() const { return written_ > (ended_ ? 1U : 0U); }

 private:
  std::size_t window_ = windowBytes;
  std::deque<Piece> kept_;
  // How many of `kept_` the present connection has had.
  std::size_t underWay_ = 0;
  std::uint64_t written_ = 0;
  // Pieces before this offset have been on some connection, and must not change.
  std::uint64_t sent_ = 0;
  Acknowledgement latest_;
  std::uint64_t extraCredit_ = 0;
  bool ended_ = false;
};

class LaneReceiver {
 public:
  LaneReceiver() = default;
  explicit LaneReceiver(std::size_t window) : window_(window), told_{0, window} {}

  // False for a piece that it has had. Throws Error on a gap, and on a sender that ignores its credit.
  bool accept(std::uint64_t offset, std::size_t size);
  // The consumer is done with so many bytes.
  void taken(std::size_t bytes) { taken_ += bytes; }

  // Whether the sender would soon have to wait for an acknowledgement.
  bool owesAcknowledgement() const;
  bool hasNews() const { return piecesUntold_ > 0; }
  Acknowledgement acknowledge();

  bool ended() const { return ended_; }
  bool used() const { return received_ > (ended_ ? 1U : 0U); }

 private:
  std::size_t window_ = windowBytes;
  std::uint64_t received_ = 0;
  std::uint64_t taken_ = 0;
  Acknowledgement told_;
  std::size_t piecesUntold_ = 0;
  bool ended_ = false;
};

}  // namespace gangway::stream
