// Marks a daemon as running. The kernel drops the lock when its holder dies, so it is never stale.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/os/descriptor.hpp"

namespace gangway {

// Held until the descriptor closes; not inherited by children. Throws Error if another process holds it.
[[nodiscard]] Descriptor takePidLock(const std::string& path);

// Must not be called by the holder: closing any descriptor of the file would drop its lock. A holder on
// another host, or in another container, may be given as 0 or less, which kill(2) would take for a group.
std::optional<pid_t> pidLockHolder(const std::string& path);

}  // namespace gangway
