// The portal's bounded view of what a job wrote.
#pragma once

#include <cstdint>
#include <string>

namespace gangway::portal {

inline constexpr std::int64_t maxOutputViewBytes = std::int64_t{64} << 10;

struct OutputView {
  // The end of the file, from the start of a line where there is one.
  std::string text;
  std::int64_t size = 0;
  // Why there is nothing to show.
  std::string problem;
};

// Reads only a regular file that belongs to `owner`, so that naming a file as a job's output reveals nothing
// that its owner could not read. Blocks.
OutputView viewOutput(const std::string& path, const std::string& owner);

}  // namespace gangway::portal
