// An agent's connection to the negotiator: it tries the pool's negotiators in turn, takes the settings, says
// Hello, comes back promptly after a loss, and does what its Lease and its Membership ask.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "agents/daemon/epoch_file.hpp"
#include "agents/daemon/membership.hpp"
#include "agents/protocol/lease.hpp"
#include "core/os/readiness.hpp"
#include "core/tls/tls_channel.hpp"
#include "core/wire/messages.hpp"

namespace gangway::agent {

class NegotiatorLink {
 public:
  struct Handlers {
    // The Membership has new settings. Comes before each hello, and at each reload.
    std::function<void()> onSettings;
    std::function<wire::Hello()> hello;
    // Jobs may run until then, on timeSinceBoot(). Comes before onWelcome.
    std::function<void(Duration until)> onLease;
    std::function<void()> onWelcome;
    // All other messages.
    std::function<void(wire::ToAgent)> onMessage;
    // Only after onWelcome.
    std::function<void()> onLoss;
    // Comes before each request for a lease.
    std::function<void()> onHeartbeat;
  };

  // Tells `readiness` how the first tries went, and stops `loop` if every negotiator refuses them. An agent
  // that has once joined may have jobs to answer for, and keeps trying.
  NegotiatorLink(Loop& loop, Membership& membership, Readiness& readiness, Handlers handlers);

  // Keeps trying until close(), which calls no handler.
  void open();
  void close();
  // Begins again, for a new Hello.
  void reconnect();

  bool welcomed() const { return welcomed_; }
  // That of the negotiator which it last called.
  std::string host() const;
  bool greeted() const { return greeted_; }
  Duration leaseLength() const { return lease_.length(); }
  // Dropped unless Hello has been sent on this connection.
  void send(const wire::ToNegotiator& message);

 private:
  void receive(wire::ToAgent message);
  void greet();
  void welcome(const wire::Welcome& welcome);
  void fail(const std::string& problem, bool refusal = false);
  void awaitAction();

  Loop& loop_;
  Membership& membership_;
  Readiness& readiness_;
  Handlers handlers_;
  std::optional<TlsChannel> channel_;
  Timer timer_;
  Timer firstTries_;
  EpochFile epochFile_;
  Lease lease_;
  // Counts through Membership::negotiators().
  std::size_t turn_ = 0;
  std::string address_;
  // Since the last Welcome: the tries that failed, and the latest of them that were all refusals.
  std::size_t failures_ = 0;
  std::size_t refusals_ = 0;
  Duration retryDelay_{};
  Duration timeout_{};
  Duration dialledAt_{};
  // The latest at each address.
  std::map<std::string, std::string> problems_;
  bool greeted_ = false;
  bool welcomed_ = false;
};

}  // namespace gangway::agent
