#include "agents/daemon/negotiator_link.hpp"

#include <algorithm>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/transport/socket.hpp"

namespace gangway::agent {
namespace {

constexpr Duration shortestRetry{10};
constexpr Duration longestRetry{250};

}  // namespace

NegotiatorLink::NegotiatorLink(Loop& loop, std::string socketPath, std::string epochPath, Handlers handlers)
    : loop_(loop),
      socketPath_(std::move(socketPath)),
      handlers_(std::move(handlers)),
      timer_(loop),
      epochFile_(loop, std::move(epochPath)),
      lease_(epochFile_.epoch(), false) {}

void NegotiatorLink::open() {
  close();
  Descriptor socket = connectTo(socketPath_);
  if (!socket) return retry();
  channel_.emplace(loop_, std::move(socket),
                   Channel::Handlers{[this](std::string_view frame) { receive(wire::decodeToAgent(frame)); },
                                     [this](const std::string& reason) {
                                       logWarning("lost the negotiator: {}", reason);
                                       retry();
                                     }});
  lease_.greeted(timeSinceBoot());
  awaitDuty();
  send(handlers_.hello());
}

void NegotiatorLink::close() {
  channel_.reset();
  timer_.cancel();
  welcomed_ = false;
}

void NegotiatorLink::retry() {
  const bool wasWelcomed = welcomed_;
  close();
  retryDelay_ = std::clamp(retryDelay_ * 3 / 2, shortestRetry, longestRetry);
  // Spread out, so that a pool's agents do not all come back in the same instant.
  const auto spread =
      static_cast<Duration::rep>(randomNumber() % static_cast<std::uint64_t>(retryDelay_.count()));
  timer_.after(retryDelay_ / 2 + Duration(spread), [this] { open(); });
  if (wasWelcomed) handlers_.onLoss();
}

void NegotiatorLink::send(const wire::ToNegotiator& message) {
  if (channel_) channel_->send(wire::encode(message));
}

void NegotiatorLink::receive(wire::ToAgent message) {
  if (const auto* welcome = std::get_if<wire::Welcome>(&message)) {
    if (!lease_.welcome(*welcome, timeSinceBoot())) return refused(epochFile_.rejection(welcome->epoch));
    logInfo("joined the negotiator of epoch {}", welcome->epoch);
    epochFile_.raise(welcome->epoch);
    welcomed_ = true;
    retryDelay_ = {};
    awaitDuty();
    handlers_.onLease(lease_.until());
    handlers_.onWelcome();
  } else if (const auto* refusal = std::get_if<wire::Refusal>(&message)) {
    refused(refusal->reason);
  } else if (!lease_.admit(message)) {
    refused("it gave an order before its Welcome");
  } else if (std::holds_alternative<wire::Renewal>(message)) {
    handlers_.onLease(lease_.until());
  } else {
    handlers_.onMessage(std::move(message));
  }
}

void NegotiatorLink::refused(const std::string& reason) {
  retryDelay_ = longestRetry;
  retry();
  handlers_.onRefusal(reason);
}

void NegotiatorLink::awaitDuty() {
  timer_.after(lease_.nextDuty() - timeSinceBoot(), [this] {
    const Duration now = timeSinceBoot();
    const Lease::Duty duty = lease_.duty(now);
    if (duty == Lease::Duty::leave) {
      logWarning("lost the negotiator: it does not answer");
      return retry();
    }
    if (duty == Lease::Duty::renew) send(wire::Renewal{now});
    awaitDuty();
  });
}

}  // namespace gangway::agent
