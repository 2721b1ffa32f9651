#include "launcher/jobs/after_options.hpp"

#include <fmt/core.h>

#include <utility>

namespace gangway {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 5> afterOptionNames{
    {{"--after", "start once this job, or this whole cluster, has succeeded"},
     {"--after-any", "start once it has ended, however"},
     {"--after-failure", "start once it has ended without success"},
     {"--after-each", "start each job once its counterpart in this cluster has succeeded"},
     {"--after-start", "start once it has started"}}};

}  // namespace

AfterOptions::AfterOptions(CommandLine& line) {
  for (std::size_t kind = 0; kind < given_.size(); ++kind)
    line.option(afterOptionNames.at(kind).first, "JOB", given_.at(kind), afterOptionNames.at(kind).second);
}

std::vector<Dependency> AfterOptions::dependencies() const {
  std::vector<Dependency> all;
  for (std::size_t kind = 0; kind < given_.size(); ++kind) {
    try {
      for (const std::string& jobs : given_.at(kind))
        addDependencies(all, static_cast<Dependency::Kind>(kind), jobs);
    } catch (const Error& error) {
      throw UsageError(fmt::format("{}: {}", afterOptionNames.at(kind).first, error.what()));
    }
  }
  return all;
}

}  // namespace gangway
