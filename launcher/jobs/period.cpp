#include "launcher/jobs/period.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "core/os/system.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::optional<std::time_t> calendarTimeOf(const std::string& text, std::time_t now) {
  std::tm today{};
  localtime_r(&now, &today);
  today.tm_hour = today.tm_min = today.tm_sec = 0;
  today.tm_isdst = -1;
  if (text == "today" || text == "yesterday") {
    if (text == "yesterday") --today.tm_mday;
    return std::mktime(&today);
  }
  for (const std::string_view format : {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dt%H:%M:%S", "%Y-%m-%d %H:%M",
                                        "%Y-%m-%dt%H:%M", "%Y-%m-%d", "%Y-%m", "%Y", "%H:%M:%S", "%H:%M"}) {
    std::tm fields = today;
    const bool dated = format.starts_with("%Y");
    if (dated) fields = {.tm_mday = 1, .tm_isdst = -1};
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): they are literals.
    const char* end = strptime(text.c_str(), format.data(), &fields);
    const bool utc = end != nullptr && dated && std::string_view(end) == "z";
    if (end == nullptr || (*end != '\0' && !utc) || fields.tm_year < 70) continue;
    const int day = fields.tm_mday;
    std::time_t moment = utc ? timegm(&fields) : std::mktime(&fields);
    // A day that the month does not have.
    if (fields.tm_mday != day) return std::nullopt;
    if (!dated && moment > now) {
      --fields.tm_mday;
      fields.tm_isdst = -1;
      moment = std::mktime(&fields);
    }
    return moment;
  }
  return std::nullopt;
}

}  // namespace

Time parsePastTime(const std::string& option, const std::string& text, Time now) {
  // Smaller numbers could be years, or dates without their hyphens.
  constexpr std::int64_t firstUnixTime = 100'000'000;
  constexpr std::int64_t lastUnixTime = 99'999'999'999;
  const std::string word = lowerCase(trim(text));
  if (word == "now") return std::chrono::floor<std::chrono::seconds>(now) + std::chrono::seconds(1);
  if (const auto moment = calendarTimeOf(word, unixSeconds(now)))
    return std::max(Time(std::chrono::seconds(*moment)), Time{});
  const auto seconds = parseInteger(word.substr(word.starts_with('@') ? 1 : 0));
  if (seconds >= (word.starts_with('@') ? 0 : firstUnixTime) && seconds <= lastUnixTime)
    return Time(std::chrono::seconds(*seconds));
  try {
    if (word.find_last_of("smhd") + 1 == word.size()) return std::max(now - parseDuration(word), Time{});
  } catch (const Error&) {
    // Ignored: the message below names all forms.
  }
  throw UsageError(fmt::format(
      R"({}: "{:.100}" is not a time; write one such as 2030-03, "2030-03-01 08:00", yesterday, or 7d for 7 days ago)",
      option, text));
}

PeriodOptions::PeriodOptions(CommandLine& line) {
  line.option("--since", "TIME", since_,
              "from this time on, such as 2030-03, \"2030-03-01 08:00\" or 7d (ago)");
  line.option("--until", "TIME", until_, "up to this time; a date means its first moment");
}

PeriodOptions::Period PeriodOptions::period() const {
  const Time now = currentTime();
  Period period;
  if (since_) period.since = parsePastTime("--since", *since_, now);
  if (until_) period.until = parsePastTime("--until", *until_, now);
  if (period.since && period.until && period.since > period.until) {
    throw UsageError(fmt::format("--since {} is after --until {}; swap them", formatTime(*period.since),
                                 formatTime(*period.until)));
  }
  return period;
}

}  // namespace gangway
