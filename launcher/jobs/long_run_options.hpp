// The options for warnings, the time limit, restarts and mail, which `run` and `batch` share.
#pragma once

#include <optional>
#include <string>

#include "core/submit/long_run_spec.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway {

class LongRunOptions {
 public:
  // A job in the foreground cannot start over, so it has no options for that.
  enum class Job : std::uint8_t { foreground, queued };

  LongRunOptions(CommandLine& line, Job job);
  LongRunOptions(const LongRunOptions&) = delete;

  // After the line is parsed: changes only what it has given. Throws UsageError.
  void applyTo(submit::LongRunSpec& spec) const;

 private:
  submit::LongRunSpec given_;
  std::optional<std::string> warning_;
  bool noRequeue_ = false;
};

}  // namespace gangway
