// Frames over a socket for the keeper's poll loop. The keeper forks for every job, so it does without the
// threads and the memory of a daemon's Loop. Nothing here blocks.
#pragma once

#include <poll.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "core/os/descriptor.hpp"
#include "core/transport/frames.hpp"

namespace gangway::keeper {

class Link {
 public:
  Link() = default;
  Link(Descriptor socket, std::size_t frameLimit) : socket_(std::move(socket)), frameLimit_(frameLimit) {}

  bool open() const { return static_cast<bool>(socket_); }
  pollfd interest() const;
  // Whether the peer is so far behind that frames which can be repeated should be dropped.
  bool congested() const;

  // Queues the frame for flush(). Does nothing once the link is closed.
  void send(std::string_view payload);
  void flush();

  // Reads once, and hands over each whole frame. False if there was nothing to read. The link closes when the
  // peer has gone, or when a frame is too long or `onFrame` throws Error.
  bool receive(const std::function<void(std::string_view)>& onFrame);

 private:
  Descriptor socket_;
  std::size_t frameLimit_ = 0;
  FrameReader received_;
  std::string unsent_;
};

}  // namespace gangway::keeper
