// What `submit` and `batch` print of the jobs that they queue, and the options that choose it.
#pragma once

#include <optional>
#include <string>

#include "launcher/client/submission.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway {

struct SubmitReport {
  bool wait = false;
  bool terse = false;
  bool dryRun = false;
  bool estimate = false;
  bool json = false;
  std::optional<std::string> token;

  void declare(CommandLine& line);
  void declareToken(CommandLine& line);
  // Call after CommandLine::parse(). Throws UsageError.
  void check() const;

  // Both return the exit status. `what` is such as "3 jobs"; with `wait`, their end is reported too.
  int printAds(const Cluster& cluster) const;
  int printSubmitted(const Client& client, const Submitted& submitted, const std::string& what) const;
};

}  // namespace gangway
