// The variables by which programs tell that they are ranks, and find each other (docs/environment.md). They
// are those of Open MPI's and MPICH's launchers, and of PyTorch.
#pragma once

#include <cstdint>

#include "core/process/environment.hpp"
#include "mpi/exchange/rendezvous.hpp"

namespace gangway::mpi {

struct RankPlace {
  std::int64_t rank = 0;
  std::int64_t size = 1;
  // Among those on its node.
  std::int64_t localRank = 0;
  std::int64_t localSize = 1;
};

void addRankPlace(Environment& environment, const RankPlace& place);

// Gives each of the plan's slots its place and the gang's addresses.
void addGangVariables(GangPlan& plan, const Rendezvous& rendezvous);

}  // namespace gangway::mpi
