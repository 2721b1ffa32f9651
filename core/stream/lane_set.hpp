// The frames of a stream, at one of its ends: standard input, output and error, each in a lane of its own
// (lanes.hpp), and notes in both directions. It outlasts its connections, which its owner makes and hands
// over. No I/O and no clock.
//
// It must not be destroyed inside its handlers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "core/stream/lanes.hpp"
#include "core/stream/request.hpp"
#include "core/transport/frames.hpp"

namespace gangway::stream {

enum class Lane : std::uint8_t { input, output, error, notes };
inline constexpr std::array allLanes{Lane::input, Lane::output, Lane::error, Lane::notes};

// What does not wait behind bytes that nobody reads. Each arrives once, and in order.
struct Note {
  enum class Kind : std::uint8_t {
    resize,  // the client's terminal has this `size`
    signal,  // the command is to get the signal `number`
    status,  // the command has ended, and a shell would say `number`
    leave,   // the client wants no more output, and will not be back
  };
  Kind kind = Kind::resize;
  std::int32_t number = 0;
  WindowSize size;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & kind & number & size;
  }
};

class LaneSet {
 public:
  // Each may be empty.
  struct Events {
    // Call taken() when done with them. Empty bytes are the lane's end.
    std::function<void(Lane, std::string_view bytes)> onBytes;
    std::function<void(const Note&)> onNote;
    // The lane may have room again.
    std::function<void(Lane)> onAcknowledged;
    // A piece has come that its sender need not hear of to go on. If the sender waits for its bytes to be
    // delivered, call acknowledgeNews() soon.
    std::function<void()> onNews;
  };
  using Send = std::function<void(std::string_view frame)>;

  // Both ends must have the same `window`.
  explicit LaneSet(Events events, std::size_t window = windowBytes);

  // How many bytes write() should be given now. More, up to flushBytes, do no harm.
  std::size_t room(Lane lane) const { return senders_.at(index(lane)).room(); }
  void write(Lane lane, std::string_view bytes);
  void end(Lane lane);
  void note(const Note& note);
  // Also sends the pieces that would have waited for an acknowledgement. On a connection that never breaks,
  // whatever is sent next then arrives behind all that was written.
  void transmitAll();

  void taken(Lane lane, std::size_t bytes);
  void acknowledgeNews();

  // A connection has opened, or has closed.
  void attach(Send send);
  void detach() { send_ = nullptr; }
  // Throws Error on a frame that makes no sense.
  void receive(std::string_view frame);

  bool hasEnded(Lane lane) const { return receivers_.at(index(lane)).ended(); }
  bool hasSentBytes(Lane lane) const { return senders_.at(index(lane)).used(); }
  bool hasReceivedBytes(Lane lane) const { return receivers_.at(index(lane)).used(); }

 protected:
  static std::size_t index(Lane lane) { return static_cast<std::size_t>(lane); }
  LaneSender& sender(Lane lane) { return senders_.at(index(lane)); }
  const LaneSender& sender(Lane lane) const { return senders_.at(index(lane)); }
  void transmit(Lane lane, std::size_t mostUnderWay = maxPiecesUnderWay);

 private:
  void accept(Lane lane, std::uint64_t offset, std::string_view bytes);
  void acknowledge(Lane lane);

  Events events_;
  Send send_;
  std::array<LaneSender, allLanes.size()> senders_;
  std::array<LaneReceiver, allLanes.size()> receivers_;
  FrameReader notes_;
};

}  // namespace gangway::stream
