// Finds, signals and reaps trees of processes, through /proc.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "core/model/progress.hpp"

namespace gangway {

std::vector<pid_t> childrenOf(pid_t parent);
// Parents come before their children.
std::vector<pid_t> descendantsOf(pid_t root);

// Signals `root` and its descendants, each once. One that forks meanwhile may be missed, so ending a tree for
// certain takes a subreaper that kills its children until it has none.
void signalTree(pid_t root, int signal);

// The CPU time of `root` and its descendants so far, and the memory that they hold now. May block on a
// process that is stuck in the kernel.
Usage measureTree(pid_t root);

// For a subreaper: kills and reaps all descendants, and sums what they used. Blocks until none is left, or
// until none has died for `timeout`.
Usage killDescendants(Duration timeout = std::chrono::seconds(5));

// Whether the process has ended, or does so within `timeout`. It need not be a child.
bool awaitEnd(pid_t process, Duration timeout);

// Other processes with a variable whose NAME=value entry begins with `prefix`.
std::vector<pid_t> processesWithVariable(std::string_view prefix);

struct Reaped {
  pid_t pid = 0;
  // Stamped with the present time, for rank 0.
  Exit exit;
  Usage usage;
};

// A child that has ended, if there is one. Never blocks.
std::optional<Reaped> reapChild();

// For Exit::unixMicroseconds.
std::int64_t unixMicrosecondsNow();

}  // namespace gangway
