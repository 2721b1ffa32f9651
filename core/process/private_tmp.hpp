// A job's own /tmp and /dev/shm (docs/environment.md).
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/process/mount_namespace.hpp"
#include "core/process/unix_user.hpp"

namespace gangway {

// A path that must mean to the job what it means on the node. If it leads into /tmp or /dev/shm, the entry at
// the top of that directory is mounted into the job's own: /tmp/ana for /tmp/ana/run/input. Anyone can reach
// such an entry anyway, so no permission is bypassed.
struct KeptPath {
  enum class Kind : std::uint8_t {
    file,       // or a directory, which need not exist
    directory,  // where the job works; if that is /tmp itself, the job gets the node's
    output,     // made first, if it is missing and lies directly in there
    mention,    // kept only if the job's user owns the entry
  };

  std::string path;
  Kind kind = Kind::file;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & path & kind;
  }
};

struct PrivateTmp {
  // Only root can enter it. Its `tmp` becomes /tmp, and whoever ordered it removes it.
  std::string directory;
  std::vector<KeptPath> kept;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & directory & kept;
  }
};

// Moves the process into `space`, and mounts them there unless they are. It takes root, changes the working
// directory, may block on any of the paths, and is async-signal-safe. False, with errno set, on failure.
[[nodiscard]] bool enterPrivateTmp(const MountNamespace& space, const PrivateTmp& plan, const Rights& user,
                                   mode_t outputMode);

}  // namespace gangway
