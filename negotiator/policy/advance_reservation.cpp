#include "negotiator/policy/advance_reservation.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>

namespace gangway {
namespace {

// A course at ten stays at ten when summer time begins.
Time weeksLater(Time time, std::int64_t weeks) {
  const std::time_t before = unixSeconds(time);
  std::tm fields{};
  localtime_r(&before, &fields);
  fields.tm_mday += static_cast<int>(7 * weeks);
  fields.tm_isdst = -1;
  return weeks == 0 ? time : time + std::chrono::seconds(std::mktime(&fields) - before);
}

}  // namespace

std::optional<Period> AdvanceReservation::periodAt(Time time) const {
  if (time < first.until) return first;
  if (!weekly) return std::nullopt;
  // It begins a week early, as one may be an hour longer or shorter.
  for (std::int64_t week = (time - first.until) / std::chrono::weeks(1);; ++week) {
    const Time from = weeksLater(first.from, week);
    if (lastStart && from > *lastStart) return std::nullopt;
    if (const Time until = from + (first.until - first.from); time < until) return Period{from, until};
  }
}

std::optional<Time> AdvanceReservation::firstOverlap(const AdvanceReservation& other, Time now) const {
  // Two that are weekly meet within a week or two, or never.
  constexpr int mostPeriods = 8;
  Time time = std::max({now, first.from, other.first.from});
  for (int tried = 0; tried < mostPeriods; ++tried) {
    const auto own = periodAt(time);
    const auto others = other.periodAt(time);
    if (!own || !others) break;
    const Time from = std::max({own->from, others->from, time});
    time = std::min(own->until, others->until);
    if (from < time) return from;
  }
  return std::nullopt;
}

}  // namespace gangway
