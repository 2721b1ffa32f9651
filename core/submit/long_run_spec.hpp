// The part of a JobSpec that says how a job outlasts limits and failures, and who hears of its fate. Each
// member stands for the submit command beside it (docs/job-policy.md).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::submit {

struct LongRunSpec {
  std::optional<std::string> warningSignal;        // warning_signal: USR1, SIGUSR1 or 10
  std::optional<Duration> warningTime;             // warning_time
  bool warnSteps = false;                          // warn_steps: a batch script's steps, and not the script
  std::optional<std::string> onTimeLimit;          // on_time_limit: hold, requeue or end
  bool rerunnable = true;                          // rerunnable
  std::optional<std::int64_t> checkpointExitCode;  // checkpoint_exit_code
  std::optional<std::string> mailEvents;           // mail_events: some of begin,end,failure
  std::optional<std::string> mailTo;               // notify_user

  // The commands with their values, in which no macro is expanded.
  std::vector<std::pair<const char*, std::string>> commands() const;
};

}  // namespace gangway::submit
