// A socket with a buffer in each direction: what frames and HTTP are carried on.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/os/descriptor.hpp"
#include "core/transport/loop.hpp"

namespace gangway {

class Stream {
 public:
  struct Handlers {
    // Takes one unit from the front of `bytes` and returns its length, or 0 to wait for more. An exception
    // closes the stream.
    std::function<std::size_t(std::string_view bytes)> onBytes;
    // Called once, from the loop, after everything that the peer sent has been offered.
    std::function<void(const std::string& reason)> onClose;
  };

  // May be destroyed inside its handlers. What the peer has not taken by then is dropped.
  Stream(Loop& loop, Descriptor socket, Handlers handlers);
  ~Stream();

  // Never blocks and never calls a handler.
  void write(std::string_view bytes);
  std::size_t unsent() const;
  void whenSent(std::function<void()> task);

  // While paused, nothing is read or offered, so a slow consumer slows its peer.
  void pause();
  void resume();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gangway
