#include "agents/daemon/negotiator_link.hpp"

#include <algorithm>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/transport/socket.hpp"

namespace gangway::agent {
namespace {

constexpr Duration shortestRetry{10};
constexpr Duration longestRetry{250};
constexpr int renewalsPerLease = 5;

}  // namespace

NegotiatorLink::NegotiatorLink(Loop& loop, std::string socketPath, Handlers handlers)
    : loop_(loop), socketPath_(std::move(socketPath)), handlers_(std::move(handlers)), timer_(loop) {}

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
  helloSentAt_ = timeSinceBoot();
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
    logInfo("joined the negotiator of epoch {}", welcome->epoch);
    welcomed_ = true;
    retryDelay_ = {};
    lease_ = welcome->lease;
    renewLater();
    handlers_.onLease(helloSentAt_ + lease_);
    handlers_.onWelcome();
  } else if (const auto* refusal = std::get_if<wire::Refusal>(&message)) {
    retryDelay_ = longestRetry;
    retry();
    handlers_.onRefusal(refusal->reason);
  } else if (const auto* renewal = std::get_if<wire::Renewal>(&message)) {
    handlers_.onLease(renewal->askedAt + lease_);
  } else {
    handlers_.onMessage(std::move(message));
  }
}

void NegotiatorLink::renewLater() {
  timer_.after(std::max(lease_ / renewalsPerLease, shortestRetry), [this] {
    send(wire::Renewal{timeSinceBoot()});
    renewLater();
  });
}

}  // namespace gangway::agent
