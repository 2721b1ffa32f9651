// The limits on a submit file. docs/submit.md lists them; those on jobs and slots are in
// core/model/cluster.hpp.
#pragma once

#include <cstddef>

namespace gangway::submit {

// A submit file, an included file, an item list or a command's output.
inline constexpr std::size_t maxFileBytes = std::size_t{128} << 20;
// A line with its continuations, and a value once its macros are expanded.
inline constexpr std::size_t maxValueBytes = std::size_t{1} << 20;
inline constexpr std::size_t maxMacros = 100'000;
// Macros within macros, and `if` within `if`.
inline constexpr std::size_t maxNesting = 64;
inline constexpr std::size_t maxIncludeDepth = 16;
inline constexpr std::size_t maxIncludes = 1000;
// Macro references expanded for one value.
inline constexpr std::size_t maxReferences = 100'000;
// The most items of one list. More than the jobs of one submit, so that a slice can pick from a longer list.
inline constexpr std::size_t maxItems = 5'000'000;
// The values that differ between jobs, all together.
inline constexpr std::size_t maxClusterBytes = std::size_t{100} << 20;

}  // namespace gangway::submit
