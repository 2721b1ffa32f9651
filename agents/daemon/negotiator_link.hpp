// An agent's connection to the negotiator: it says Hello, comes back promptly after a loss, and does what its
// Lease asks.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agents/daemon/epoch_file.hpp"
#include "agents/protocol/lease.hpp"
#include "core/transport/channel.hpp"
#include "core/wire/messages.hpp"

namespace gangway::agent {

class NegotiatorLink {
 public:
  struct Handlers {
    std::function<wire::Hello()> hello;
    // Jobs may run until then, on timeSinceBoot(). Comes before onWelcome.
    std::function<void(Duration until)> onLease;
    std::function<void()> onWelcome;
    std::function<void(const std::string& reason)> onRefusal;
    // All other messages.
    std::function<void(wire::ToAgent)> onMessage;
    // Only after onWelcome.
    std::function<void()> onLoss;
  };

  NegotiatorLink(Loop& loop, std::string socketPath, std::string epochPath, Handlers handlers);

  // Keeps trying until close(), which calls no handler.
  void open();
  void close();

  bool welcomed() const { return welcomed_; }
  // Dropped unless Hello has been sent on this connection.
  void send(const wire::ToNegotiator& message);

 private:
  void receive(wire::ToAgent message);
  void retry();
  void refused(const std::string& reason);
  void awaitDuty();

  Loop& loop_;
  std::string socketPath_;
  Handlers handlers_;
  std::optional<Channel> channel_;
  Timer timer_;
  Duration retryDelay_{};
  EpochFile epochFile_;
  Lease lease_;
  bool welcomed_ = false;
};

}  // namespace gangway::agent
