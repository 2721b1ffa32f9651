// Functions of the clock and the calendar.
#include <array>
#include <cmath>
#include <ctime>

#include "core/classad/functions.hpp"
#include "core/classad/times.hpp"

namespace gangway::classad {
namespace {

// What formatting a time costs, as steps.
constexpr std::size_t calendarSteps = 64;

std::optional<std::int64_t> secondsIn(const Value& value) {
  if (const auto* moment = value.as<AbsoluteTime>()) return moment->seconds;
  if (const auto* span = value.as<RelativeTime>()) return Value(span->seconds).integer();
  return value.as<bool>() != nullptr ? std::nullopt : value.integer();
}

Value absTime(const Arguments& arguments) {
  arguments.evaluator.spend(calendarSteps);
  std::optional<AbsoluteTime> time;
  if (const auto* text = arguments.string(0)) {
    time = parseAbsoluteTime(*text);
  } else if (arguments.size() > 0 && arguments[0].as<AbsoluteTime>() != nullptr) {
    time = *arguments[0].as<AbsoluteTime>();
  } else if (const auto seconds =
                 arguments.size() == 0 ? arguments.evaluator.now() : secondsIn(arguments[0])) {
    time = AbsoluteTime{*seconds, localOffset(*seconds)};
  }
  if (!time) return ErrorValue{};
  if (arguments.size() == 2) {
    const auto offset = secondsIn(arguments[1]);
    if (!offset) return ErrorValue{};
    time->offset = *offset;
  }
  return *time;
}

Value relTime(const Arguments& arguments) {
  std::optional<RelativeTime> span;
  if (const auto* text = arguments.string(0)) {
    span = parseRelativeTime(*text);
  } else if (const auto seconds = toReal(arguments[0])) {
    span = RelativeTime{*seconds};
  }
  return span && std::isfinite(span->seconds) ? Value(*span) : ErrorValue{};
}

Value formatTime(const Arguments& arguments) {
  const auto seconds = arguments.size() == 0 ? arguments.evaluator.now() : secondsIn(arguments[0]);
  if (!seconds || (arguments.size() == 2 && arguments.string(1) == nullptr)) return ErrorValue{};
  const std::time_t moment = *seconds;
  std::tm local{};
  if (localtime_r(&moment, &local) == nullptr) return ErrorValue{};
  arguments.evaluator.spend(calendarSteps);
  std::array<char, 1024> text{};
  return std::string(text.data(),
                     std::strftime(text.data(), text.size(),
                                   arguments.size() == 2 ? arguments.string(1)->c_str() : "%c", &local));
}

// "1+02:03:04", with no leading zeros.
Value interval(const Arguments& arguments) {
  const auto seconds = arguments[0].integer() ? arguments[0].integer() : secondsIn(arguments[0]);
  if (!seconds) return ErrorValue{};
  std::string text = timeText(RelativeTime{std::abs(static_cast<double>(*seconds))});
  if (text.starts_with('0')) text.erase(0, 1);
  return *seconds < 0 ? "-" + text : text;
}

constexpr Function timeTable[] = {
    {"time", 0, 0, [](const Arguments& arguments) { return Value(arguments.evaluator.now()); },
     Function::changes},
    {"absTime", 0, 2, absTime, Function::strict | Function::changes},
    {"relTime", 1, 1, relTime, Function::strict},
    {"formatTime", 0, 2, formatTime, Function::changes},
    {"interval", 1, 1, interval},
};

}  // namespace

std::span<const Function> timeFunctions() {
  return timeTable;
}

}  // namespace gangway::classad
