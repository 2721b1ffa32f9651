#include "core/classad/times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include "core/classad/characters.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

// Far enough for any calendar, and near enough that no sum overflows.
constexpr std::int64_t farthestSecond = std::int64_t{1} << 46;

std::int64_t clamped(std::int64_t seconds) {
  return std::clamp(seconds, -farthestSecond, farthestSecond);
}

// Takes "Z", "+01:00" or "-0600" off the end of `text`.
std::optional<std::int64_t> takeZone(std::string_view& text) {
  if (text.ends_with('Z') || text.ends_with('z')) {
    text.remove_suffix(1);
    return 0;
  }
  const std::size_t sign = text.find_last_of("+-");
  if (sign == std::string_view::npos || sign < 8) return std::nullopt;
  const std::string digits = replaceAll(std::string(text.substr(sign + 1)), ":", "");
  const auto number = parseInteger(digits);
  if (digits.size() != 4 || !number) return std::nullopt;
  const std::int64_t offset = (*number / 100 * 3600 + *number % 100 * 60) * (text[sign] == '-' ? -1 : 1);
  text = text.substr(0, sign);
  return offset;
}

}  // namespace

std::int64_t localOffset(std::int64_t seconds) {
  const std::time_t moment = clamped(seconds);
  std::tm local{};
  localtime_r(&moment, &local);
  return local.tm_gmtoff;
}

std::string timeText(AbsoluteTime time) {
  const std::int64_t offset = clamped(time.offset);
  const std::time_t shifted = clamped(time.seconds) + offset;
  std::tm parts{};
  gmtime_r(&shifted, &parts);
  const std::int64_t minutes = std::abs(offset) / 60;
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{:02}:{:02}", parts.tm_year + 1900,
                     parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

std::string timeText(RelativeTime time) {
  const std::int64_t milliseconds = Value(std::round(std::abs(time.seconds) * 1000)).integer().value_or(0);
  const std::int64_t seconds = milliseconds / 1000;
  std::string text = time.seconds < 0 ? "-" : "";
  if (seconds >= 86400) text += fmt::format("{}+", seconds / 86400);
  if (seconds >= 3600) text += fmt::format("{:02}:", seconds / 3600 % 24);
  if (seconds >= 60) text += fmt::format("{:02}:", seconds / 60 % 60);
  text += fmt::format("{:02}", seconds % 60);
  if (milliseconds % 1000 != 0) text += fmt::format(".{:03}", milliseconds % 1000);
  return text;
}

std::optional<AbsoluteTime> parseAbsoluteTime(std::string_view text) {
  text = trim(text);
  const auto zone = takeZone(text);
  std::array<int, 6> fields{0, 1, 1, 0, 0, 0};
  std::size_t count = 0;
  while (true) {
    while (!text.empty() && !isDigit(text.front())) text.remove_prefix(1);
    if (text.empty()) break;
    const std::size_t width = count == 0 ? 4 : 2;
    const auto field = text.size() >= width ? parseInteger(text.substr(0, width)) : std::nullopt;
    if (!field || count == fields.size()) return std::nullopt;
    fields[count++] = static_cast<int>(*field);
    text.remove_prefix(width);
  }
  if (count == 0) return std::nullopt;
  std::tm parts{.tm_sec = fields[5],
                .tm_min = fields[4],
                .tm_hour = fields[3],
                .tm_mday = fields[2],
                .tm_mon = fields[1] - 1,
                .tm_year = fields[0] - 1900};
  const std::int64_t shown = timegm(&parts);
  const std::int64_t offset = zone ? *zone : localOffset(shown);
  return AbsoluteTime{shown - offset, offset};
}

std::optional<RelativeTime> parseRelativeTime(std::string_view text) {
  text = trim(text);
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  auto colons = std::count(text.begin(), text.end(), ':');
  if (text.empty() || colons > 2) return std::nullopt;
  double total = 0;
  while (!text.empty()) {
    double number = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (problem != std::errc() || !isDigit(text.front())) return std::nullopt;
    text = trim({end, text.end()});
    char unit = 's';
    if (!text.empty()) {
      unit = lowerCase(text.substr(0, 1))[0];
      text = trim(text.substr(1));
    }
    if (unit == ':') unit = colons-- == 2 ? 'h' : 'm';
    const std::size_t index = std::string_view("smhd+").find(unit);
    if (index == std::string_view::npos) return std::nullopt;
    total += number * std::array{1.0, 60.0, 3600.0, 86400.0, 86400.0}[index];
  }
  return RelativeTime{negative ? -total : total};
}

}  // namespace gangway::classad
