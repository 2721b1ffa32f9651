// Whether to believe the manager's calendar. A clock that is far ahead would expire every certificate and age
// the whole history at once, and from one host it looks just like a long outage.
//
// So the leader notes the time in the store each hour. A term that begins more than a day after that note
// needs the word of another host. If other hosts say that it is much earlier, the term runs on their time. If
// none is heard, it runs on the manager's, but the history and the certificates age only from the note on,
// at twice the speed of time, until they have caught up or another host confirms the clock.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "negotiator/server/engine.hpp"

namespace gangway {

// What is known of the host's clock when a term begins.
struct ClockVerdict {
  // By how much other hosts have shown it to be ahead.
  Duration error{};
  // The store's note, if the clock is far beyond it and no other host has been heard.
  std::optional<Time> doubtedSince;
};

// The store's note, if this host's clock is more than a day beyond it.
std::optional<Time> noteFarBehind(const Facts& facts);

// What another host's time says of this host's clock.
enum class Testimony : std::uint8_t { confirms, contradicts, worthless };
Testimony testimonyOf(Time theirs, Time note);

class PoolClock {
 public:
  // `poolBegan` is when the pool's authority was made. `startOver` asks for a new term, since this one runs
  // on a wrong time; it says whether the host's clock is known to be right.
  PoolClock(Engine& engine, ClockVerdict verdict, Time poolBegan,
            std::function<void(bool confirmed)> startOver);

  // The time is at least this.
  Time earliest() const;
  // Whether the host's clock has been well beyond earliest() in this term.
  bool wasAhead() const { return wasAhead_; }
  // For the admin, while the host's clock is not believed.
  std::optional<std::string> warning() const;

  // The time on another host.
  void hear(Time theirs);
  // `observer` is called every few seconds, and when earliest() leaps.
  void observe(std::function<void()> observer) { observer_ = std::move(observer); }

 private:
  void tick();
  void note();

  Engine& engine_;
  ClockVerdict verdict_;
  Time poolBegan_;
  Time termBegan_;
  std::function<void(bool)> startOver_;
  std::function<void()> observer_;
  bool wasAhead_ = false;
  Time nextNote_{};
  Timer timer_;
};

}  // namespace gangway
