#include "agents/daemon/negotiator_link.hpp"

#include <algorithm>
#include <utility>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/host_port.hpp"

namespace gangway::agent {
namespace {

constexpr Duration shortestRetry{10};
constexpr Duration longestRetry{250};
constexpr Duration retryAfterRefusal{3'000};
// For connecting, and again for the handshake. It grows while no negotiator answers, in case one is only
// busy.
constexpr Duration timeoutWithOthers{2'000};
constexpr Duration longestDialTimeout{30'000};
// How long a joined host's start waits for a negotiator.
constexpr Duration startTimeout{5'000};

}  // namespace

NegotiatorLink::NegotiatorLink(Loop& loop, Membership& membership, Readiness& readiness, Handlers handlers)
    : loop_(loop),
      membership_(membership),
      readiness_(readiness),
      handlers_(std::move(handlers)),
      timer_(loop),
      firstTries_(loop),
      epochFile_(loop, membership.directory() + "/epoch"),
      lease_(epochFile_.epoch(), false),
      timeout_(timeoutWithOthers) {
  if (!membership.host().joined()) return;
  firstTries_.after(startTimeout, [this] {
    readiness_.readyBut(
        fmt::format("it has not reached a negotiator, and keeps trying ({})",
                    problems_.empty() ? "no answer from " + address_ : problems_.begin()->second));
  });
}

void NegotiatorLink::open() {
  close();
  const std::vector<std::string> addresses = membership_.negotiators();
  address_ = addresses[turn_ % addresses.size()];
  dialledAt_ = timeSinceBoot();
  const Duration timeout = lease_.hurried(addresses.size() > 1 ? timeout_ : longestDialTimeout, dialledAt_);
  const auto onOpen = [this, timeout] {
    timer_.after(timeout, [this] { fail("it does not answer"); });
    if (membership_.host().joined())
      channel_->send(wire::encode(wire::ToNegotiator(wire::Clock{currentTime()})));
  };
  channel_.emplace(
      loop_, address_, membership_.credentials(), Expected{Role::negotiator}, timeout,
      TlsChannel::Handlers{[this](std::string_view frame) { receive(wire::decodeToAgent(frame)); },
                           [this](const std::string& why) { fail(why, channel_->wasRejected()); }, onOpen});
}

std::string NegotiatorLink::host() const {
  return isSocketPath(address_) ? "127.0.0.1" : HostPort::parse(address_).host;
}

void NegotiatorLink::close() {
  channel_.reset();
  timer_.cancel();
  greeted_ = welcomed_ = false;
}

void NegotiatorLink::reconnect() {
  const bool wasWelcomed = welcomed_;
  open();
  if (wasWelcomed) handlers_.onLoss();
}

void NegotiatorLink::fail(const std::string& problem, bool refusal) {
  const bool wasWelcomed = welcomed_;
  const std::string text =
      refusal ? fmt::format("the negotiator at {} and this host do not agree: {}", address_, problem)
      : channel_ && !channel_->wasReached() ? problem
                                            : fmt::format("lost the negotiator at {}: {}", address_, problem);
  close();
  membership_.rereadAuthority();
  if (std::exchange(problems_[address_], text) != text) logWarning("{}", text);
  const std::size_t addresses = membership_.negotiators().size();
  refusals_ = refusal ? refusals_ + 1 : 0;
  if (refusals_ >= addresses && readiness_.pending()) {
    readiness_.fail(text);
    return loop_.stop();
  }
  if (!wasWelcomed && timeSinceBoot() - dialledAt_ >= timeout_)
    timeout_ = std::min(timeout_ + timeoutWithOthers / 4, longestDialTimeout);
  ++turn_;
  if (++failures_ % addresses == 0)
    retryDelay_ = std::clamp(retryDelay_ * 3 / 2, shortestRetry, longestRetry);
  const Duration delay = refusals_ >= addresses ? retryAfterRefusal : std::max(retryDelay_, shortestRetry);
  // Spread out, so that a pool's agents do not all come back in the same instant.
  const auto spread = static_cast<Duration::rep>(randomNumber() % static_cast<std::uint64_t>(delay.count()));
  timer_.after(delay / 2 + Duration(spread), [this] { open(); });
  if (wasWelcomed) handlers_.onLoss();
}

void NegotiatorLink::send(const wire::ToNegotiator& message) {
  if (greeted_) channel_->send(wire::encode(message));
}

void NegotiatorLink::receive(wire::ToAgent message) {
  if (auto* settings = std::get_if<wire::Settings>(&message)) {
    membership_.apply(std::move(*settings));
    lease_.setStandby(membership_.negotiators().size() > 1);
    const bool first = !greeted_;
    handlers_.onSettings();
    if (first) greet();
  } else if (const auto* refusal = std::get_if<wire::Refusal>(&message)) {
    fail(refusal->reason, !refusal->standby);
  } else if (const auto* clock = std::get_if<wire::Clock>(&message)) {
    membership_.credentials().setEarliestTime(clock->now);
  } else if (const auto* offer = std::get_if<wire::Certificate>(&message); offer != nullptr && !greeted_) {
    membership_.changeAuthority(*offer, [this] {
      if (channel_ && !greeted_) open();
    });
  } else if (const auto* granted = std::get_if<wire::Welcome>(&message); granted != nullptr && greeted_) {
    welcome(*granted);
  } else if (!greeted_ || !lease_.admit(message)) {
    fail("it gave an order before its Welcome", true);
  } else if (std::holds_alternative<wire::Renewal>(message)) {
    handlers_.onLease(lease_.until());
    if (auto request = membership_.recertificationDue()) send(std::move(*request));
  } else if (const auto* certificate = std::get_if<wire::Certificate>(&message)) {
    membership_.accept(*certificate);
  } else {
    handlers_.onMessage(std::move(message));
  }
}

void NegotiatorLink::greet() {
  greeted_ = true;
  lease_.greeted(timeSinceBoot());
  awaitAction();
  send(handlers_.hello());
}

void NegotiatorLink::welcome(const wire::Welcome& welcome) {
  if (!lease_.welcome(welcome, timeSinceBoot())) return fail(epochFile_.rejection(welcome.epoch), true);
  logInfo("joined the negotiator of epoch {}", welcome.epoch);
  epochFile_.raise(welcome.epoch);
  welcomed_ = true;
  failures_ = refusals_ = 0;
  retryDelay_ = {};
  timeout_ = timeoutWithOthers;
  problems_.clear();
  awaitAction();
  handlers_.onLease(lease_.until());
  handlers_.onWelcome();
  readiness_.ready();
}

void NegotiatorLink::awaitAction() {
  timer_.after(lease_.nextAction() - timeSinceBoot(), [this] {
    const Duration now = timeSinceBoot();
    const Lease::Action action = lease_.action(now);
    if (action == Lease::Action::leave) return fail("it does not answer");
    // First, since the handler may close the link.
    awaitAction();
    if (action != Lease::Action::renew) return;
    handlers_.onHeartbeat();
    send(wire::Renewal{now});
  });
}

}  // namespace gangway::agent
