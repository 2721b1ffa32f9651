#include "launcher/sbatch/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "core/text/strings.hpp"

namespace gangway::slurm {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t largestField = 1'000'000'000;

// Empty unless each field is a number.
std::vector<std::int64_t> numbersBetweenColons(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (const std::string& field : split(text, ":")) {
    const auto number = parseInteger(field);
    if (!number || *number < 0 || *number > largestField) return {};
    numbers.push_back(*number);
  }
  if (std::ssize(numbers) != std::ranges::count(text, ':') + 1) numbers.clear();
  return numbers;
}

std::optional<Duration> offsetOf(std::string_view text) {
  constexpr std::pair<std::string_view, Duration> units[] = {
      {"seconds", 1s}, {"minutes", 1min}, {"hours", 1h}, {"days", 24h}, {"weeks", 24h * 7}};
  if (text.empty()) return Duration{};
  const std::size_t end = std::min(text.find_first_not_of("0123456789", 1), text.size());
  const auto count = parseInteger(text.substr(1, end - 1));
  if (!count || *count > largestField || (text.front() != '+' && text.front() != '-')) return std::nullopt;
  for (const auto& [name, unit] : units) {
    if (name.starts_with(text.substr(end))) return unit * *count * (text.front() == '-' ? -1 : 1);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> timeLimitOf(const Option& option) {
  const std::string text = upperCase(option.value);
  if (text == "UNLIMITED" || text == "INFINITE" || text == "-1") return std::nullopt;
  const std::size_t dash = text.find('-');
  const bool hasDays = dash != std::string::npos;
  const auto days = hasDays ? numbersBetweenColons(text.substr(0, dash)) : std::vector<std::int64_t>{0};
  auto fields = numbersBetweenColons(hasDays ? text.substr(dash + 1) : text);
  if (days.size() != 1 || fields.empty() || fields.size() > 3)
    option.refuse("this is no time; write minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S");
  if (!hasDays && fields.size() < 3) fields.insert(fields.begin(), 0);
  fields.resize(3);
  const auto limit = std::chrono::ceil<std::chrono::minutes>(24h * days.front() + 1h * fields[0] +
                                                             1min * fields[1] + 1s * fields[2]);
  return limit > 0min ? std::optional<Duration>(limit) : std::nullopt;
}

MiB sizeOf(const Option& option) {
  try {
    return parseSize(option.value);
  } catch (const Error&) {
    option.refuse("this is no size; write a number of MiB, or one with K, M, G or T");
  }
}

Time momentOf(const Option& option, Time now, Looking looking) {
  constexpr std::pair<std::string_view, const char*> namedHours[] = {{"midnight", "0:00"},
                                                                     {"elevenses", "11:00"},
                                                                     {"noon", "12:00"},
                                                                     {"fika", "15:00"},
                                                                     {"teatime", "16:00"}};
  std::string text = lowerCase(option.value);
  if (text.starts_with("now")) {
    if (const auto offset = offsetOf(std::string_view(text).substr(3))) return now + *offset;
  }
  const std::time_t seconds = unixSeconds(now);
  std::tm today{};
  ::localtime_r(&seconds, &today);
  today.tm_hour = today.tm_min = today.tm_sec = 0;
  const auto timeOf = [](std::tm fields, int daysLater) {
    fields.tm_mday += daysLater;
    fields.tm_isdst = -1;
    return Time(std::chrono::seconds(std::mktime(&fields)));
  };
  if (text == "today" || text == "tomorrow") return timeOf(today, text == "today" ? 0 : 1);
  for (const auto& [name, hour] : namedHours) {
    if (text == name) text = hour;
  }
  for (const std::string_view form :
       {"%Y-%m-%dt%H:%M:%S", "%Y-%m-%dt%H:%M", "%Y-%m-%d", "%m/%d/%y-%H:%M:%S", "%m/%d/%y-%H:%M", "%m/%d/%y",
        "%m/%d", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"}) {
    std::tm fields = today;
    const char* rest = ::strptime(text.c_str(), std::string(form).c_str(), &fields);
    if (rest == nullptr || *rest != 0) continue;
    const bool isPast = form.find("%d") == std::string_view::npos && timeOf(fields, 0) < now;
    return timeOf(fields, isPast && looking == Looking::ahead ? 1 : 0);
  }
  option.refuse("this is no point in time; write it like now+2hours, 16:00 or 2026-03-01T16:00");
}

std::string clockText(std::int64_t seconds, bool full) {
  const std::int64_t days = seconds / 86'400;
  const std::int64_t hours = seconds / 3600 % 24;
  const std::int64_t minutes = seconds / 60 % 60;
  if (days > 0) return fmt::format("{}-{:02}:{:02}:{:02}", days, hours, minutes, seconds % 60);
  if (full || hours > 0) return fmt::format("{:0{}}:{:02}:{:02}", hours, full ? 2 : 1, minutes, seconds % 60);
  return fmt::format("{}:{:02}", minutes, seconds % 60);
}

std::string momentText(std::int64_t unixTime) {
  return replaceAll(formatTime(Time(std::chrono::seconds(unixTime))), " ", "T");
}

std::string sizeText(MiB size) {
  if (size.count == 0) return "0";
  std::string_view units = "MGT";
  for (; units.size() > 1 && size.count % 1024 == 0; units.remove_prefix(1)) size.count /= 1024;
  return fmt::format("{}{}", size.count, units.front());
}

std::string rangesText(const std::vector<std::int64_t>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges, ",");
}

}  // namespace gangway::slurm
