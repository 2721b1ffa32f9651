// The variables that make MPI libraries, and an mpirun in a job's script, work in a gang (docs/mpi.md). What
// a job has set itself is left alone.
#pragma once

#include <string>

#include "core/process/environment.hpp"
#include "mpi/fabric/transports.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::mpi {

// What the settings depend on, of the real machine.
struct Machine {
  bool onlyLoopback = false;
  bool root = false;
  // The folder of gangway-rsh.
  std::string libexec;
  // Known once the gang's nodes have exchanged their traits.
  Transports transports;

  static Machine probe();
};

std::string gangSocket(const GangPlan& plan);

// The files that the settings name. Throws Error.
void writeHostFiles(const GangPlan& plan);

// For any process in `slot`, be it a rank or the command of a remote shell.
Environment slotEnvironment(const GangPlan& plan, const RankPlan& slot, const Machine& machine);

// Adds what a rank needs to find the spawn layer, but for the servers' own variables.
void addRankSettings(Environment& environment);

// The hardware threads of all of the gang's slots on this node.
std::vector<std::uint32_t> nodeThreads(const GangPlan& plan);

}  // namespace gangway::mpi
