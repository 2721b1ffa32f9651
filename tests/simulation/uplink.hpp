// An agent's link to the negotiators: the real Lease, driven as the daemon's NegotiatorLink drives it.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agents/protocol/lease.hpp"
#include "tests/simulation/negotiator.hpp"

namespace gangway::simulation {

class Uplink {
 public:
  struct Owner {
    const std::string& name;
    HostId host;
    const Process& process;
    const BootClock& clock;
    std::function<wire::Hello()> hello;
    std::function<void(Duration until)> onLease;
    std::function<void()> onWelcome;
    std::function<void(wire::ToAgent)> onMessage;
    // May be empty.
    std::function<void(Duration lease)> onHeartbeat;
  };

  Uplink(World& world, std::deque<Negotiator>& negotiators, Owner owner)
      : world_(world), negotiators_(negotiators), owner_(std::move(owner)) {}

  // A new life of the agent, which knows only the saved epoch.
  void restart();
  // Keeps trying until close().
  void open();
  void close();
  void send(wire::ToNegotiator message);
  bool welcomed() const { return welcomed_; }
  // Null while there is none.
  AgentConnection* connection() const { return connection_.get(); }

 private:
  void receive(wire::ToAgent message);
  void retry();
  void awaitAction();
  void setTimer(Duration delay, void (Uplink::*task)());
  void doAction();
  Duration now() const { return owner_.clock.read(world_.now()); }

  World& world_;
  std::deque<Negotiator>& negotiators_;
  Owner owner_;
  std::uint64_t savedEpoch_ = 0;
  std::optional<agent::Lease> lease_;
  std::shared_ptr<AgentConnection> connection_;
  std::size_t next_ = 0;
  bool welcomed_ = false;
  std::uint64_t timer_ = 0;
  void (Uplink::*timed_)() = nullptr;
};

}  // namespace gangway::simulation
