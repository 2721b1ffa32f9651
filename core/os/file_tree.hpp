// Trees of files that a job has made, and may still be changing. They can be deeper than PATH_MAX or the
// limit on open files, so they are walked by descriptor, with a few dozen open at most. No symbolic link is
// followed, and no mounted file system is entered. removeTree() of files.hpp works in the same way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/text/quantities.hpp"

namespace gangway {

// An amount of both things that a file system runs out of.
struct DiskSpace {
  std::int64_t bytes = 0;
  std::int64_t files = 0;

  bool operator==(const DiskSpace&) const = default;
  DiskSpace& operator+=(const DiskSpace& other) { return *this = {bytes + other.bytes, files + other.files}; }
};

inline constexpr std::size_t mostMeasuredLevels = 10'000;

struct TreeSize {
  // Blocks on the disk, so holes do not count, and a file with several names counts once.
  DiskSpace all;
  // The part that is in files which have changed lately.
  DiskSpace recent;
  // The tree goes on below mostMeasuredLevels.
  bool tooDeep = false;
};

// Blocks. What cannot be read is left out.
TreeSize measureFiles(const std::string& directory, Time recentSince);

struct DiskRoom {
  DiskSpace total;
  // For an ordinary user.
  DiskSpace free;
};

// The free room of the file system that holds `path`. One that has no limit on files has 0 of them. Throws
// Error.
DiskRoom roomOn(const std::string& path);

}  // namespace gangway
