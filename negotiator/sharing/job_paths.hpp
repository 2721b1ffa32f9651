// The paths that a job needs in order to run in place.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"

namespace gangway::sharing {

struct JobPath {
  // For `output` and `error` the path is the file's directory, which the jobs of a sweep have in common.
  enum class Use : std::uint8_t { directory, listedInput, executable, input, output, error };

  Use use = Use::directory;
  std::string path;

  bool isWritten() const { return use == Use::directory || use == Use::output || use == Use::error; }
  auto operator<=>(const JobPath&) const = default;
};

// `rows` are a single job's ad, or a gang's parts. Sorted, so the directories come first. A path that differs
// by rank or by node counts as the directory above what differs, and so do more than 100 paths of one use.
std::vector<JobPath> pathsOf(const std::vector<classad::Ad>& rows);

}  // namespace gangway::sharing
