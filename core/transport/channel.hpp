// Frames over a socket: a 4-byte little-endian length, then the payload. Memory grows with the bytes that
// have arrived, never with the length that a peer claims.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/os/descriptor.hpp"
#include "core/transport/loop.hpp"

namespace gangway {

inline constexpr std::size_t maxFrameBytes = std::size_t{128} << 20;

// For programs without a loop.
std::string frame(std::string_view payload);
// The payload of the first frame in `bytes`, which is advanced past it; false if it is not whole yet. Throws
// Error on a length over `limit`.
bool takeFrame(std::string_view& bytes, std::string_view& payload, std::size_t limit = maxFrameBytes);

class Stream;

class Channel {
 public:
  struct Handlers {
    // An exception from it closes the channel.
    std::function<void(std::string_view payload)> onFrame;
    // Called once, from the loop, when the peer has gone or has broken the rules.
    std::function<void(const std::string& reason)> onClose;
  };

  // May be destroyed inside its handlers.
  Channel(Loop& loop, Descriptor socket, Handlers handlers, std::size_t limit = maxFrameBytes);
  ~Channel();

  // Never blocks and never calls a handler.
  void send(std::string_view payload);

  // Bytes that the peer has not taken yet, and a one-shot call for when there are none.
  std::size_t unsent() const;
  void whenSent(std::function<void()> task);

  // While paused, no frame is read, so a slow consumer slows its peer.
  void pause();
  void resume();

 private:
  std::unique_ptr<Stream> stream_;
};

}  // namespace gangway
