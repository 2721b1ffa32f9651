// What a job waits for before it may start (docs/workflows.md).
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/ids.hpp"

namespace gangway {

// For one cluster.
inline constexpr std::size_t maxDependencies = 10'000;

struct Dependency {
  enum class Kind : std::uint8_t {
    success,  // each of the parent's jobs has succeeded
    any,      // each has ended
    failure,  // each has ended, and one has not succeeded
    each,     // for job N: the parent cluster's job N has succeeded
    start,    // each has started, or has ended without
  };

  Kind kind = Kind::success;
  JobName parent;
};

// Adds a dependency on each of `jobs`, such as "12, 13.1". Throws Error.
void addDependencies(std::vector<Dependency>& all, Dependency::Kind kind, std::string_view jobs);

// The value of the attribute Dependencies, such as "success:12,any:13.1". Parsing throws Error.
std::string dependenciesText(const std::vector<Dependency>& all);
std::vector<Dependency> parseDependencies(std::string_view text);

}  // namespace gangway
