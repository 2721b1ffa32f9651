// The variables that make MPI libraries, and an mpirun in a job's script, work in a gang (docs/mpi.md). What
// a job has set itself is left alone.
#pragma once

#include <map>
#include <string>
#include <vector>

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

// In the session directory, and for a step its own.
std::string ownDirectory(const GangPlan& plan);

// The files that tell a launcher of the plan's nodes, and the variables that name them. Throws Error.
void writeHostFiles(const GangPlan& plan);
std::map<std::string, std::string> hostFileVariables(const GangPlan& plan);

// For any process in `slot`, be it a rank or the command of a remote shell.
Environment slotEnvironment(const GangPlan& plan, const RankPlan& slot, const Machine& machine);

// Adds what a rank needs to find the spawn layer, but for the servers' own variables.
void addRankSettings(Environment& environment);

// Adds what a batch script needs to run steps. It gets none of a rank's settings, so a tool that it runs is
// an MPI program of its own.
void addScriptSettings(Environment& environment, const GangPlan& plan, const Machine& machine);

// Gives each of the plan's ranks the hardware threads that its mapping asks for.
void bindRanks(GangPlan& plan);

// The hardware threads of all of the gang's slots on this node.
std::vector<std::uint32_t> nodeThreads(const GangPlan& plan);

}  // namespace gangway::mpi
