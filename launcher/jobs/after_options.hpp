// --after and its kin, for every command that queues a job.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/model/dependency.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway {

class AfterOptions {
 public:
  // Declares the options.
  explicit AfterOptions(CommandLine& line);
  AfterOptions(const AfterOptions&) = delete;

  // Once the line is parsed. Throws UsageError.
  std::vector<Dependency> dependencies() const;

 private:
  // By Dependency::Kind.
  std::array<std::vector<std::string>, 5> given_;
};

}  // namespace gangway
