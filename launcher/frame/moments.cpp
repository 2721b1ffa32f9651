#include "launcher/frame/moments.hpp"

#include <fmt/core.h>

#include <chrono>
#include <ctime>

namespace gangway {

Time parseMoment(const std::string& option, const std::string& text, Time after) {
  const std::time_t base = unixSeconds(after);
  for (const char* format : {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
                             "%Y-%m-%d", "%H:%M:%S", "%H:%M", "%a %H:%M:%S", "%a %H:%M"}) {
    std::tm fields{};
    localtime_r(&base, &fields);
    const int today = fields.tm_wday;
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
    const char* end = strptime(text.c_str(), format, &fields);
    if (end == nullptr || *end != '\0') continue;
    const bool dated = format[1] == 'Y';
    const bool byWeekday = format[1] == 'a';
    if (byWeekday) fields.tm_mday += (fields.tm_wday - today + 7) % 7;
    const int day = fields.tm_mday;
    fields.tm_isdst = -1;
    std::time_t moment = std::mktime(&fields);
    // A day that the month does not have.
    if (dated && fields.tm_mday != day) break;
    if (!dated && moment <= base) {
      fields.tm_mday += byWeekday ? 7 : 1;
      fields.tm_isdst = -1;
      moment = std::mktime(&fields);
    }
    if (moment < base)
      throw UsageError(
          fmt::format("{}: {} is before {}; give a later time", option, text, formatTime(after)));
    return Time(std::chrono::seconds(moment));
  }
  throw UsageError(fmt::format(
      R"({}: "{}" is not a time; write one such as "2030-03-01 08:00", "Tue 10:00" or 22:30)", option, text));
}

void WindowOptions::declare(CommandLine& line, const std::string& withoutEnd) {
  line.option("--at", "TIME", at,
              R"(begin then, such as "2030-03-01 08:00", "Tue 10:00" or 22:30 (default: now))");
  line.option("--in", delay, "begin after this long");
  line.option("--until", "TIME", until, "end then (" + withoutEnd + ")");
  line.option("--for", length, "end after this long");
}

Time WindowOptions::start(Time now) const {
  if ((at && delay) || (until && length))
    throw UsageError("give at most one of --at and --in, and one of --until and --for");
  return at ? parseMoment("--at", *at, now) : now + delay.value_or(Duration());
}

std::optional<Time> WindowOptions::end(Time start) const {
  if (until) return parseMoment("--until", *until, start);
  return length ? std::optional(start + *length) : std::nullopt;
}

}  // namespace gangway
