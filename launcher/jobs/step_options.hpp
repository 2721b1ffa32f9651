// The options that `gangway run` has for a step, and what its other options mean there.
#pragma once

#include <optional>
#include <string>

#include "core/submit/job_spec.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/step.hpp"

namespace gangway {

class StepOptions {
 public:
  explicit StepOptions(CommandLine& line);
  StepOptions(const StepOptions&) = delete;

  // Whether the command is to be a step, and not a job. Both throw UsageError for an option of the other
  // kind.
  bool wanted(bool detached = false) const;
  steps::StepRequest requestFor(const submit::JobSpec& job, Mapping mapping) const;

 private:
  std::optional<std::string> nodeList_;
  bool overlap_ = false;
  bool newJob_ = false;
};

}  // namespace gangway
