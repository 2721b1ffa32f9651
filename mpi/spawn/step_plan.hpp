// From a step's launch to the plan of its ranks on this node.
#pragma once

#include <string>
#include <vector>

#include "mpi/link/orders.hpp"
#include "mpi/steps/messages.hpp"

namespace gangway::mpi {

// `slot` is the job's first on this node, before the gang's variables were added to it. Throws Error.
GangPlan stepPlanOf(const GangPlan& job, const RankPlan& slot, const LaunchStep& launch);

// Which of the step's programs each of its ranks runs.
std::vector<std::uint32_t> programsOfRanks(const LaunchStep& launch);

}  // namespace gangway::mpi
