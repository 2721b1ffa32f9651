// Frames over a socket, on a loop.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/os/descriptor.hpp"
#include "core/transport/frames.hpp"
#include "core/transport/loop.hpp"

namespace gangway {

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
