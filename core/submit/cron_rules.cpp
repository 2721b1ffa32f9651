#include "core/submit/cron_rules.hpp"

#include <fmt/core.h>

#include <array>
#include <bitset>
#include <ctime>
#include <optional>
#include <string>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

struct CronField {
  const char* command;
  int least;
  int most;
};

constexpr std::array<CronField, 5> cronFields{{{"cron_minute", 0, 59},
                                               {"cron_hour", 0, 23},
                                               {"cron_day_of_month", 1, 31},
                                               {"cron_month", 1, 12},
                                               {"cron_day_of_week", 0, 7}}};

// Absent for any value.
using CronValues = std::optional<std::bitset<60>>;

CronValues cronValuesOf(const Setting& setting, const CronField& field) {
  if (setting.unquoted() == "*") return std::nullopt;
  std::bitset<60> values;
  for (const std::string& entry : split(setting.unquoted(), ", ")) {
    const std::size_t slash = entry.find('/');
    const std::string range = entry.substr(0, slash);
    const std::size_t dash = range.find('-');
    const auto step = slash == std::string::npos ? 1 : parseInteger(entry.substr(slash + 1));
    const auto first = range == "*" ? field.least : parseInteger(range.substr(0, dash));
    const auto last = range == "*"                ? field.most
                      : dash == std::string::npos ? first
                                                  : parseInteger(range.substr(dash + 1));
    if (step < 1 || step > field.most + 1 || first < field.least || last < first || last > field.most)
      setting.failExpecting(
          fmt::format("numbers from {} to {}, as in *, 1,3 or 1-5/2", field.least, field.most));
    for (std::int64_t value = *first; value <= *last; value += *step)
      values.set(static_cast<std::size_t>(value));
  }
  return values;
}

// In this host's time zone. As in cron, a day need meet only one of the two fields for days if both are
// given.
std::optional<std::time_t> nextCronTime(const std::array<CronValues, 5>& values, std::time_t after) {
  constexpr std::time_t minute = 60;
  // From one 29 February to the next.
  constexpr std::time_t farthest = minute * 60 * 24 * 366 * 8;
  const auto has = [&](std::size_t field, int value) {
    return !values.at(field) || values.at(field)->test(static_cast<std::size_t>(value));
  };
  for (std::time_t time = (after / minute + 1) * minute; time < after + farthest;) {
    std::tm parts{};
    ::localtime_r(&time, &parts);
    const bool byDate = has(2, parts.tm_mday);
    const bool byWeekday = has(4, parts.tm_wday) || (parts.tm_wday == 0 && has(4, 7));
    const bool day = values[2] && values[4] ? byDate || byWeekday : byDate && byWeekday;
    const bool hour = day && has(3, parts.tm_mon + 1) && has(1, parts.tm_hour);
    if (hour && has(0, parts.tm_min)) return time;
    time += minute * (hour ? 1 : 60 - parts.tm_min);
  }
  return std::nullopt;
}

void cronTime(Job& job) {
  if (job.macros.find(attr::dagManJobId) == nullptr || job.get("on_exit_remove") || job.get("deferral_time"))
    return;
  std::array<CronValues, 5> values;
  std::optional<Setting> last;
  for (std::size_t field = 0; field < cronFields.size(); ++field) {
    Macro* macro = job.macros.find(cronFields.at(field).command);
    const auto setting = macro != nullptr ? job.get(*macro) : std::nullopt;
    if (!setting) continue;
    values.at(field) = cronValuesOf(*setting, cronFields.at(field));
    // It is honoured here, and so is not to be refused.
    macro->term = nullptr;
    last = setting;
  }
  if (!last) return;
  const auto time = nextCronTime(values, std::time(nullptr));
  if (!time) last->fail("no day of the calendar meets the cron commands; correct them");
  job.set(attr::deferralTime, static_cast<std::int64_t>(*time));
  // It starts as soon after that as there is room.
  if (!job.get("deferral_window")) job.set(attr::deferralWindow, INT32_MAX);
}

}  // namespace

void addCronRules(std::vector<Rule>& rules) {
  rules.emplace_back(cronTime);
}

}  // namespace gangway::submit
