#include "core/text/quantities.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <optional>
#include <utility>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// Far above any real size in MiB or time in milliseconds, and far below overflow when such values are summed.
constexpr double largestQuantity = 1e13;

// Takes a number and the letters after it from the front of `text`.
std::optional<std::pair<double, std::string>> takeQuantity(std::string_view& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;
  text = trim(std::string_view(end, text.end()));
  const std::string_view unit = text.substr(0, text.find_first_of("0123456789. "));
  text = trim(text.substr(unit.size()));
  return std::pair{number, lowerCase(unit)};
}

std::optional<double> clockMilliseconds(std::string_view text) {
  const auto fields = split(text, ":");
  if (fields.size() != 3) return std::nullopt;
  double seconds = 0;
  for (const auto& field : fields) {
    const auto value = parseInteger(field);
    if (!value || *value < 0) return std::nullopt;
    seconds = seconds * 60 + static_cast<double>(*value);
  }
  return seconds * 1000;
}

std::optional<double> unitMilliseconds(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{
      {{"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 6e4}, {"min", 6e4}, {"h", 36e5}, {"d", 864e5}}};
  std::optional<double> total;
  while (!text.empty()) {
    const auto quantity = takeQuantity(text);
    // A bare number beside others, as in "1h30", could be minutes or seconds.
    if (!quantity || (quantity->second.empty() && (total || !text.empty()))) return std::nullopt;
    double factor = 0;
    for (const auto& [name, milliseconds] : units) {
      if (name == quantity->second) factor = milliseconds;
    }
    if (factor == 0) return std::nullopt;
    total = total.value_or(0) + quantity->first * factor;
  }
  return total;
}

}  // namespace

MiB parseSize(std::string_view text) {
  std::string_view rest = trim(text);
  if (const auto quantity = takeQuantity(rest); quantity && rest.empty()) {
    const std::string unit = quantity->second.empty() ? "m" : quantity->second;
    const auto power = std::string_view("kmgt").find(unit[0]);
    const std::string suffix = unit.substr(1);
    if (power != std::string_view::npos && (suffix.empty() || suffix == "b" || suffix == "ib")) {
      const double size = std::ceil(quantity->first * std::pow(1024.0, static_cast<double>(power) - 1));
      if (size <= largestQuantity) return {static_cast<std::int64_t>(size)};
    }
  }
  throw Error(fmt::format("\"{}\" is not a size; write one such as 512M or 8G", text));
}

std::string formatSize(MiB size) {
  if (size.count < 1024) return fmt::format("{} MiB", size.count);
  const bool tera = size.count >= 1 << 20;
  const std::string number =
      fmt::format("{:.1f}", static_cast<double>(size.count) / (tera ? 1 << 20 : 1 << 10));
  return replaceAll(number, ".0", "") + (tera ? " TiB" : " GiB");
}

Duration parseDuration(std::string_view text) {
  const auto milliseconds =
      text.find(':') != std::string_view::npos ? clockMilliseconds(trim(text)) : unitMilliseconds(trim(text));
  if (!milliseconds || *milliseconds > largestQuantity) {
    throw Error(
        fmt::format("\"{}\" is not a duration; write one such as 90s, 15m, 1h30m, 2d or 01:30:00", text));
  }
  return Duration(std::llround(*milliseconds));
}

std::string formatDuration(Duration duration) {
  const auto seconds = duration.count() / 1000;
  if (seconds < 10 && duration.count() % 1000 != 0) {
    return fmt::format("{:.1f}s", static_cast<double>(duration.count()) / 1000);
  }
  const auto two = [](std::int64_t large, char largeUnit, std::int64_t small, char smallUnit) {
    return fmt::format("{}{}", large, largeUnit) + (small == 0 ? "" : fmt::format("{}{}", small, smallUnit));
  };
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return two(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86400) return two(seconds / 3600, 'h', seconds / 60 % 60, 'm');
  return two(seconds / 86400, 'd', seconds / 3600 % 24, 'h');
}

std::string formatTime(Time time) {
  const std::time_t seconds = unixSeconds(time);
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S", &local)};
}

}  // namespace gangway
