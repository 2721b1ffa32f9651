#include "agents/protocol/lease.hpp"

#include <algorithm>
#include <chrono>

namespace gangway::agent {
namespace {

constexpr Duration timeoutWithStandby = std::chrono::seconds(3);
constexpr Duration longestTimeout = std::chrono::seconds(30);
constexpr Duration shortestTry = std::chrono::seconds(2);
constexpr Duration shortestHeartbeat{10};

}  // namespace

void Lease::greeted(Duration now) {
  greetedAt_ = now;
  waitingSince_ = now;
  nextRenewal_.reset();
}

bool Lease::welcome(const wire::Welcome& welcome, Duration now) {
  if (welcome.epoch < epoch_) return false;
  epoch_ = welcome.epoch;
  length_ = welcome.lease;
  heartbeat_ = std::max(welcome.heartbeat, shortestHeartbeat);
  until_ = greetedAt_ + length_;
  nextRenewal_ = std::max(greetedAt_ + heartbeat_, now);
  waitingSince_.reset();
  silences_ = 0;
  return true;
}

bool Lease::admit(const wire::ToAgent& message) {
  if (!nextRenewal_) return false;
  waitingSince_.reset();
  if (const auto* renewal = std::get_if<wire::Renewal>(&message))
    until_ = std::max(until_, renewal->askedAt + length_);
  return true;
}

Duration Lease::timeout() const {
  // It grows, or a leader that is slow to greet a whole pool at once would be left by all, again and again.
  const Duration wanted = standby_ ? timeoutWithStandby + std::chrono::seconds(silences_) : longestTimeout;
  return hurried(std::min(wanted, longestTimeout), *waitingSince_);
}

Duration Lease::hurried(Duration wanted, Duration since) const {
  if (since < until_) return std::min(wanted, std::max((until_ - since) / 3, heartbeat_));
  return length_ == Duration{} ? wanted : std::min(wanted, std::max(length_ / 2, shortestTry));
}

Duration Lease::nextAction() const {
  return std::min(nextRenewal_.value_or(Duration::max()),
                  waitingSince_ ? *waitingSince_ + timeout() : Duration::max());
}

Lease::Action Lease::action(Duration now) {
  if (waitingSince_ && now >= *waitingSince_ + timeout()) {
    ++silences_;
    return Action::leave;
  }
  if (!nextRenewal_ || now < *nextRenewal_) return Action::none;
  nextRenewal_ = now + heartbeat_;
  if (!waitingSince_) waitingSince_ = now;
  return Action::renew;
}

}  // namespace gangway::agent
