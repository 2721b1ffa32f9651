// One end of a stream, on a loop: standard input, output and error, each in a lane of its own (lanes.hpp),
// and notes in both directions. It outlasts its connections, which its owner makes and hands over.
//
// It must not be destroyed inside its handlers.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/os/descriptor.hpp"
#include "core/stream/lanes.hpp"
#include "core/stream/request.hpp"
#include "core/transport/frames.hpp"
#include "core/transport/loop.hpp"

namespace gangway::stream {

enum class Lane : std::uint8_t { input, output, error, notes };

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

class Endpoint {
 public:
  // Each may be empty.
  struct Handlers {
    // For a lane without writeTo(). Call taken() when done with them. Empty bytes are the lane's end.
    std::function<void(Lane, std::string_view bytes)> onBytes;
    std::function<void(const Note&)> onNote;
    // delivered() may have become true.
    std::function<void()> onProgress;
  };
  using Send = std::function<void(std::string_view frame)>;

  Endpoint(Loop& loop, Handlers handlers);

  // Both make the descriptor non-blocking, so it must not be shared with another program.
  void readFrom(Lane lane, Descriptor source);
  // Closes `sink` at the lane's end, and then calls `atEnd`. If its reader has gone, the lane stands still.
  void writeTo(Lane lane, Descriptor sink, std::function<void()> atEnd = {});
  void taken(Lane lane, std::size_t bytes);
  void note(const Note& note);

  // As LaneSender::flush().
  void flush();
  // Each source ends as soon as it is empty, whoever else may still write to it.
  void endSources();
  // Closes the sources, so that their writers get EPIPE.
  void dropSources();

  // A connection has opened, or has closed.
  void attach(Send send);
  void detach() { send_ = nullptr; }
  // Throws Error on a frame that makes no sense.
  void receive(std::string_view frame);

  // Whether every source has ended, and the other end has all their bytes and all notes.
  bool delivered() const;
  // The same, but it need not have heard of the ends.
  bool bytesDelivered() const;
  bool hasEnded(Lane lane) const { return incoming_.at(index(lane)).lane.ended(); }
  bool hasSentBytes(Lane lane) const { return outgoing_.at(index(lane)).lane.used(); }
  bool hasReceivedBytes(Lane lane) const { return incoming_.at(index(lane)).lane.used(); }

 private:
  static constexpr std::size_t laneCount = 4;
  static std::size_t index(Lane lane) { return static_cast<std::size_t>(lane); }

  struct Outgoing {
    LaneSender lane;
    Descriptor source;
    std::optional<Watch> watch;
    bool waiting = false;
  };
  struct Incoming {
    LaneReceiver lane;
    Descriptor sink;
    std::optional<Watch> watch;
    std::function<void()> atEnd;
    std::string unwritten;
    bool hasSink = false;
    bool waiting = false;
  };

  void read(Lane lane);
  void transmit(Lane lane);
  void accept(Lane lane, std::uint64_t offset, std::string_view bytes);
  void write(Lane lane);
  void acknowledge(Lane lane);
  void acknowledgeSoon();

  Loop& loop_;
  Handlers handlers_;
  Send send_;
  std::array<Outgoing, laneCount> outgoing_;
  std::array<Incoming, laneCount> incoming_;
  FrameReader notes_;
  Timer acknowledgement_;
  bool acknowledging_ = false;
  bool ending_ = false;
};

}  // namespace gangway::stream
