// Frames between two daemons, on a loop: a Channel inside a Session. No frame is delivered or sent before
// each end has proved who it is. It may be destroyed inside its handlers.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/tls/tls_listener.hpp"
#include "core/transport/channel.hpp"

namespace gangway {

// Going over either closes the channel.
struct ChannelLimits {
  std::size_t frame = maxFrameBytes;
  std::size_t unsent = 4 * maxFrameBytes;
};

class TlsChannel {
 public:
  struct Handlers {
    // An exception from it closes the channel.
    std::function<void(std::string_view payload)> onFrame;
    // Called once, from the loop, also if the channel never opened.
    std::function<void(const std::string& reason)> onClose;
    // Optional, and only for a call: the peer is who it should be, and has accepted this end.
    std::function<void()> onOpen;
  };

  // Calls `address`. Connecting may take `timeout`, and so may the handshake.
  TlsChannel(Loop& loop, const std::string& address, const Credentials& credentials, Expected expected,
             Duration timeout, Handlers handlers, ChannelLimits limits = {});
  TlsChannel(Loop& loop, Accepted accepted, Handlers handlers, ChannelLimits limits = {});
  ~TlsChannel();

  // Never blocks and never calls a handler. Waits for the channel to open.
  void send(std::string_view payload);
  std::size_t unsent() const;

  bool isOpen() const;
  // Once open.
  const Identity& peer() const;
  // Whether anything has answered at the address.
  bool wasReached() const;
  // Once closed: whether it was for a Rejection.
  bool wasRejected() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gangway
