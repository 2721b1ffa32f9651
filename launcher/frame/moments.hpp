// Times that lie ahead, as an option gives them.
#pragma once

#include <optional>
#include <string>

#include "launcher/frame/command_line.hpp"

namespace gangway {

// A local date and time. A time of day, with or without a day of the week, means its next occurrence after
// `after`. Throws UsageError, also for a time before `after`.
Time parseMoment(const std::string& option, const std::string& text, Time after);

// --at or --in, and --until or --for.
struct WindowOptions {
  std::optional<std::string> at;
  std::optional<std::string> until;
  std::optional<Duration> delay;
  std::optional<Duration> length;

  // `withoutEnd` says what holds if no end is given.
  void declare(CommandLine& line, const std::string& withoutEnd);
  bool anyGiven() const { return at || until || delay || length; }
  // Both throw UsageError.
  Time start(Time now) const;
  std::optional<Time> end(Time start) const;
};

}  // namespace gangway
