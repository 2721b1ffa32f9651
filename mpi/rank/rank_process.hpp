// Runs one rank for a launcher, with the surroundings that the node's spawn layer grants it. This process
// stays as the rank's parent, so that the spawn layer decides when the launcher learns of the rank's end
// (mpi/spawn/launched_ranks.hpp). Launchers signal a rank's process group, so it has no signal to pass on.
#pragma once

namespace gangway::mpi {

// `command` ends with a null pointer. Returns the rank's exit status, or dies of its signal. Throws Error.
int runRank(char** command);

}  // namespace gangway::mpi
