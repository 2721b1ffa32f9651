// A keeper's first frame to each agent. Its form never changes, so an agent of any release can tell whether
// it can work with the keeper, and whether that has anything to lose.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "mpi/link/version.hpp"

namespace gangway::keeper {

// The version of agents/keeper/messages.hpp. Raise it with any change that the release before could not read
// or write.
inline constexpr std::uint32_t linkVersion = 3;

struct Greeting {
  std::uint32_t version = linkVersion;
  // The link version of the spawn layers that it runs.
  std::uint32_t spawnVersion = mpi::linkVersion;
  pid_t pid = 0;
  std::uint64_t attempts = 0;
  // Differs between two keepers if their programs or their settings do.
  std::string build;

  bool understood() const { return version == linkVersion && spawnVersion == mpi::linkVersion; }
  std::string encode() const;
  // Throws Error.
  static Greeting decode(std::string_view frame);
};

// Changes when the file is replaced or rewritten.
std::string fingerprintOf(const std::string& program);
std::string buildOf(const std::string& program, bool cgroups);

}  // namespace gangway::keeper
