// Sizes and times: their types, and how people write them.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace gangway {

using Duration = std::chrono::milliseconds;

// Calendar time, for records and reports.
using Time = std::chrono::sys_time<Duration>;

inline std::int64_t unixSeconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

// As records store a time.
inline std::int64_t unixMilliseconds(Time time) {
  return time.time_since_epoch().count();
}

inline Time fromUnixMilliseconds(std::int64_t count) {
  return Time(Duration(count));
}

// With its fraction, as ads and JSON give a duration.
inline double inSeconds(std::chrono::duration<double> duration) {
  return duration.count();
}

struct MiB {
  std::int64_t count = 0;

  auto operator<=>(const MiB&) const = default;
  MiB operator+(MiB other) const { return {count + other.count}; }
  MiB operator-(MiB other) const { return {count - other.count}; }
  MiB& operator+=(MiB other) { return *this = *this + other; }
  MiB& operator-=(MiB other) { return *this = *this - other; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & count;
  }
};

// "512", "8G", "1.5 GiB": powers of 1024, MiB without a unit, rounded up. Throws Error.
MiB parseSize(std::string_view text);
// "512 MiB", "7.8 GiB".
std::string formatSize(MiB size);

// "90" (seconds), "250ms", "5m", "1h30m", "2d", "01:30:00". Throws Error.
Duration parseDuration(std::string_view text);
// The two largest units: "0.4s", "45s", "3m20s", "2d4h".
std::string formatDuration(Duration duration);

// "2026-03-01 14:05:09", in the local time zone.
std::string formatTime(Time time);

}  // namespace gangway
