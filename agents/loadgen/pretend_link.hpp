// A pretend agent's connection. On the wire it is a real agent's: it waits for the settings, says Hello,
// renews at each heartbeat, and after a loss calls again about four times a second.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "agents/protocol/lease.hpp"
#include "core/tls/tls_channel.hpp"
#include "core/wire/messages.hpp"

namespace gangway::loadgen {

// What all links have in common.
struct Switchboard {
  Loop& loop;
  std::string address;
  Authority authority;
  // Making a key for each would only slow the start.
  Key key = Key::generate();

  // How many are welcomed now, and how often one has been lost.
  std::int64_t present = 0;
  std::int64_t losses = 0;
  // Of the start orders that have arrived in this phase.
  std::int64_t startBytes = 0;
  // Why the last try failed, and why the trial cannot go on.
  std::string lastProblem;
  std::optional<std::string> failure;
};

class PretendLink {
 public:
  struct Handlers {
    std::function<wire::Hello(const wire::Settings&)> hello;
    std::function<void(const wire::ToAgent&)> onMessage;
    // Only after a Welcome.
    std::function<void()> onLoss;
  };

  PretendLink(Switchboard& board, const Identity& identity, Handlers handlers);

  void open();
  bool welcomed() const { return welcomed_; }
  // Dropped unless Hello has been sent on this connection.
  void send(const wire::ToNegotiator& message);
  // Calls `task` once all that the negotiator has sent until now has arrived, unless the link is lost first.
  void afterEcho(std::function<void()> task);

 private:
  void receive(const wire::ToAgent& message);
  void retry(const std::string& problem);
  void awaitAction();

  Switchboard* board_;
  Credentials credentials_;
  Handlers handlers_;
  std::optional<TlsChannel> channel_;
  Timer timer_;
  agent::Lease lease_{0, false};
  // One for each Renewal under way; most are empty.
  std::deque<std::function<void()>> echoes_;
  bool greeted_ = false;
  bool welcomed_ = false;
};

}  // namespace gangway::loadgen
