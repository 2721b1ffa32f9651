#include "tests/simulation/uplink.hpp"

#include <utility>

namespace gangway::simulation {

void Uplink::restart() {
  lease_.emplace(world_.has(Bug::epochForgotten) ? 0 : savedEpoch_, negotiators_.size() > 1);
  next_ = world_.dice.below(negotiators_.size());
}

void Uplink::open() {
  close();
  connection_ = negotiators_[next_++ % negotiators_.size()].dial(
      {owner_.host, &owner_.process, [this](wire::ToAgent message) { receive(std::move(message)); },
       [this] { retry(); }},
      savedEpoch_);
  lease_->greeted(now());
  awaitAction();
  connection_->toServer(owner_.hello());
}

void Uplink::close() {
  if (const auto connection = std::exchange(connection_, nullptr)) connection->closeClient();
  welcomed_ = false;
  ++timer_;
}

void Uplink::retry() {
  if (welcomed_) world_.note("{} loses its negotiator", owner_.name);
  close();
  setTimer(world_.dice.between(100ms, 375ms), &Uplink::open);
}

void Uplink::send(wire::ToNegotiator message) {
  if (!connection_) return;
  sendPerhapsTwice(world_, std::move(message),
                   [this](wire::ToNegotiator copy) { connection_->toServer(std::move(copy)); });
}

void Uplink::receive(wire::ToAgent message) {
  if (auto* welcome = std::get_if<wire::Welcome>(&message)) {
    const std::uint64_t epoch = welcome->epoch;
    if (world_.has(Bug::epochIgnored)) welcome->epoch = std::max(epoch, lease_->epoch());
    if (!lease_->welcome(*welcome, now())) {
      world_.note("{} rejects epoch {}", owner_.name, epoch);
      return retry();
    }
    world_.note("{} follows epoch {}", owner_.name, epoch);
    savedEpoch_ = std::max(savedEpoch_, epoch);
    welcomed_ = true;
    awaitAction();
    owner_.onLease(lease_->until());
    owner_.onWelcome();
  } else if (!lease_->admit(message)) {
    retry();
  } else if (std::holds_alternative<wire::Renewal>(message)) {
    owner_.onLease(lease_->until());
  } else {
    owner_.onMessage(std::move(message));
  }
}

void Uplink::awaitAction() {
  setTimer(owner_.clock.until(lease_->nextAction(), world_.now()), &Uplink::doAction);
}

void Uplink::doAction() {
  const agent::Lease::Action action = lease_->action(now());
  if (action == agent::Lease::Action::leave) return retry();
  if (action == agent::Lease::Action::renew) {
    if (owner_.onHeartbeat) owner_.onHeartbeat(lease_->length());
    send(wire::Renewal{now()});
  }
  awaitAction();
}

void Uplink::setTimer(Duration delay, void (Uplink::*task)()) {
  timed_ = task;
  owner_.process.after(delay, [this, timer = ++timer_] {
    if (timer == timer_) (this->*timed_)();
  });
}

}  // namespace gangway::simulation
