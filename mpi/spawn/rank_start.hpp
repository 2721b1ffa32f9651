// Starts one rank of a gang or a step, or a batch job's script, with all that it is to find around it.
#pragma once

#include <sys/types.h>

#include <string>

#include "mpi/spawn/pmi_server.hpp"
#include "mpi/spawn/settings.hpp"

namespace gangway::mpi {

// Its namespace must be registered. Without `pmi` it needs none, and is told of no server. Throws Error.
pid_t startRank(Starter& starter, const GangPlan& plan, const RankPlan& rank, const Machine& machine,
                const PmiServer* pmi, const Handover& handover);

// For a batch script that does not run in its own directory, a line that says so. Otherwise empty.
std::string scratchNote(const GangPlan& plan);

// The lines of this node's ranks for a map, as fields: a rank, its line, a rank, and so on.
std::string mapFields(const GangPlan& plan);
// From those of all nodes, in any order. Throws Error.
std::string mapText(std::string_view fields);

}  // namespace gangway::mpi
