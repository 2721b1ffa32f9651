#include "negotiator/server/pool_clock.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "core/tls/certificate.hpp"

namespace gangway {
namespace {

constexpr Duration clockTick = std::chrono::seconds(2);

}  // namespace

std::optional<Time> noteFarBehind(const Facts& facts) {
  const auto fact = facts.find(clockFact);
  if (fact == facts.end()) return std::nullopt;
  const Time note{Duration(parseInteger(fact->second).value_or(0))};
  return currentTime() - note > clockAllowance ? std::optional(note) : std::nullopt;
}

Testimony testimonyOf(Time theirs, Time note) {
  const Time own = currentTime();
  if (theirs < note - clockAllowance || theirs > own + clockAllowance) return Testimony::worthless;
  return theirs >= own - clockAllowance ? Testimony::confirms : Testimony::contradicts;
}

PoolClock::PoolClock(Engine& engine, ClockVerdict verdict, Time poolBegan,
                     std::function<void(bool confirmed)> startOver)
    : engine_(engine),
      verdict_(verdict),
      poolBegan_(poolBegan),
      termBegan_(engine.now()),
      startOver_(std::move(startOver)),
      timer_(engine.loop()) {
  if (const auto problem = warning()) logWarning("{}", *problem);
  tick();
}

Time PoolClock::earliest() const {
  const Time now = engine_.now();
  return verdict_.doubtedSince ? std::min(now, *verdict_.doubtedSince + 2 * (now - termBegan_)) : now;
}

std::optional<std::string> PoolClock::warning() const {
  const Time own = currentTime();
  if (own - earliest() <= clockAllowance) return std::nullopt;
  if (verdict_.doubtedSince) {
    return fmt::format(
        "the manager's clock says {}, and the pool last ran at {}; correct the clock if it is wrong. Until "
        "another host confirms it, the history is kept for longer",
        formatTime(own), formatTime(*verdict_.doubtedSince));
  }
  return fmt::format("the manager's clock says {}, and the pool goes by {}; correct the clock if it is wrong",
                     formatTime(own), formatTime(engine_.now()));
}

void PoolClock::hear(Time theirs) {
  if (verdict_.error > Duration{}) {
    const bool stillAhead = currentTime() - engine_.now() > clockAllowance;
    if (stillAhead && testimonyOf(theirs, engine_.now()) == Testimony::confirms) startOver_(true);
    return;
  }
  if (!verdict_.doubtedSince) return;
  const Testimony testimony = testimonyOf(theirs, *verdict_.doubtedSince);
  // The host's clock may have been corrected since the term began.
  if (testimony == Testimony::worthless) return;
  if (testimony == Testimony::contradicts || engine_.now() - theirs > clockAllowance)
    return startOver_(false);
  logInfo("another host has confirmed this host's clock");
  verdict_.doubtedSince.reset();
  nextNote_ = {};
  tick();
}

void PoolClock::tick() {
  timer_.after(clockTick, [this] { tick(); });
  const Time own = currentTime();
  const Time now = engine_.now();
  const auto possible = [this](Time time) { return time >= poolBegan_ - clockAllowance; };
  if (possible(own) && (!possible(now) || (verdict_.error == Duration{} && now - own > clockAllowance))) {
    logInfo("this host's clock has been corrected, from {} to {}", formatTime(now), formatTime(own));
    return startOver_(false);
  }
  wasAhead_ = wasAhead_ || own - earliest() > clockNotePause;
  if (now >= nextNote_ && possible(now)) note();
  if (observer_) observer_();
}

void PoolClock::note() {
  nextNote_ = engine_.now() + clockNotePause;
  if (engine_.electionRole() == ElectionRole::leader)
    engine_.setFact(clockFact, std::to_string(unixMilliseconds(earliest())));
}

}  // namespace gangway
