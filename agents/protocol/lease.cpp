#include "agents/protocol/lease.hpp"

#include <algorithm>
#include <chrono>

namespace gangway::agent {
namespace {

constexpr Duration patienceWithStandby = std::chrono::seconds(3);
constexpr Duration longestPatience = std::chrono::seconds(30);
constexpr Duration shortestTry = std::chrono::seconds(2);
constexpr Duration shortestPulse{10};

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
  pulse_ = std::max(welcome.pulse, shortestPulse);
  until_ = greetedAt_ + length_;
  nextRenewal_ = std::max(greetedAt_ + pulse_, now);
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

Duration Lease::patience() const {
  // It grows, or a leader that is slow to greet a whole pool at once would be left by all, again and again.
  const Duration wanted = standby_ ? patienceWithStandby + std::chrono::seconds(silences_) : longestPatience;
  return hurried(std::min(wanted, longestPatience), *waitingSince_);
}

Duration Lease::hurried(Duration wanted, Duration since) const {
  if (since < until_) return std::min(wanted, std::max((until_ - since) / 3, pulse_));
  return length_ == Duration{} ? wanted : std::min(wanted, std::max(length_ / 2, shortestTry));
}

Duration Lease::nextDuty() const {
  return std::min(nextRenewal_.value_or(Duration::max()),
                  waitingSince_ ? *waitingSince_ + patience() : Duration::max());
}

Lease::Duty Lease::duty(Duration now) {
  if (waitingSince_ && now >= *waitingSince_ + patience()) {
    ++silences_;
    return Duty::leave;
  }
  if (!nextRenewal_ || now < *nextRenewal_) return Duty::none;
  nextRenewal_ = now + pulse_;
  if (!waitingSince_) waitingSince_ = now;
  return Duty::renew;
}

}  // namespace gangway::agent
