// How a launcher's daemons on another node learn of a working directory that only the launcher's node has.
#pragma once

namespace gangway::mpi {

// gangway-rsh passes it on when it is called in a scratch directory, and mpi/rank/hydra_hook.c reads it.
inline constexpr const char* callersDirectoryVariable = "GANGWAY_GANG_CALLERS_DIRECTORY";

}  // namespace gangway::mpi
