// The options by which `run`, `batch` and `shell` describe a job.
#pragma once

#include <optional>
#include <string>

#include "core/submit/job_spec.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway {

class JobOptions {
 public:
  // Declares them. Both must outlive this.
  JobOptions(CommandLine& line, submit::JobSpec& job);

  // Call after CommandLine::parse(). Throws UsageError.
  void finish();
  // What the options say, over `mapping`. Throws UsageError.
  Mapping mappingOver(Mapping mapping) const;

 private:
  submit::JobSpec& job_;
  std::optional<std::string> distribution_;
  std::optional<std::string> spread_;
  std::optional<std::string> bind_;
  bool localMemory_ = false;
  bool showMap_ = false;
};

}  // namespace gangway
