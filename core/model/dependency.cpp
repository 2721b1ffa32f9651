#include "core/model/dependency.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::array<std::string_view, 5> dependencyKinds{"success", "any", "failure", "each", "start"};

}  // namespace

void addDependencies(std::vector<Dependency>& all, Dependency::Kind kind, std::string_view jobs) {
  const std::vector<std::string> names = split(jobs, ", \t\r\n");
  // As from a script whose earlier submit has failed. The job must not start at once.
  if (names.empty()) throw Error("no job is named to wait for; give one such as 12 or 12.3");
  if (all.size() + names.size() > maxDependencies) {
    throw Error(
        fmt::format("a job waits for at most {} others; name whole clusters, or use a DAG", maxDependencies));
  }
  for (const std::string& name : names) {
    const JobName parent = JobName::parse(name);
    if (kind == Dependency::Kind::each && parent.proc) {
      throw Error(fmt::format("each job waits for its counterpart in a whole cluster; write {} instead of {}",
                              number(parent.cluster), name));
    }
    all.push_back({kind, parent});
  }
}

std::string dependenciesText(const std::vector<Dependency>& all) {
  std::string text;
  for (const auto& [kind, parent] : all) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : ",",
                        dependencyKinds.at(static_cast<std::size_t>(kind)), parent.text());
  }
  return text;
}

std::vector<Dependency> parseDependencies(std::string_view text) {
  std::vector<Dependency> all;
  for (const std::string& entry : split(text, ", ")) {
    const std::size_t colon = entry.find(':');
    const auto kind = std::ranges::find(dependencyKinds, std::string_view(entry).substr(0, colon));
    if (colon == std::string::npos || kind == dependencyKinds.end()) {
      throw Error(
          fmt::format("\"{:.100}\" is not a dependency; write KIND:JOB, where KIND is success, any, failure, "
                      "each or start",
                      entry));
    }
    addDependencies(all, static_cast<Dependency::Kind>(kind - dependencyKinds.begin()),
                    entry.substr(colon + 1));
  }
  return all;
}

}  // namespace gangway
