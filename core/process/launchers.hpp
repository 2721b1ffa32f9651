// Signals a job without alarming the MPI launchers in it.
//
// A launcher takes a signal for an order to end its ranks. Open MPI's kills them a second later, whatever
// grace the job has, and MPICH's sends them the signal a second time. So the ranks get the signal directly,
// and their launcher ends when they have.
#pragma once

#include <sys/types.h>

namespace gangway {

// Whether the process is an mpirun or mpiexec, one of their daemons, or one of Gangway's programs between
// them.
bool isLauncher(pid_t process);

// Signals `root` and its descendants, but for launchers that have started something.
void signalAroundLaunchers(pid_t root, int signal);

}  // namespace gangway
