// --since and --until, for the commands that look back.
#pragma once

#include <optional>
#include <string>

#include "launcher/frame/command_line.hpp"

namespace gangway {

// A local date or time, or a duration that counts back from `now`. Throws UsageError, which names `option`.
Time parsePastTime(const std::string& option, const std::string& text, Time now);

class PeriodOptions {
 public:
  explicit PeriodOptions(CommandLine& line);

  struct Period {
    std::optional<Time> since;
    std::optional<Time> until;
  };
  // Once the line is parsed. Throws UsageError.
  Period period() const;

 private:
  std::optional<std::string> since_;
  std::optional<std::string> until_;
};

}  // namespace gangway
