// Which GPUs each rank of a step sees on one node. They are indexes into the node's share.
#pragma once

#include <vector>

#include "mpi/steps/messages.hpp"
#include "mpi/steps/rank_binding.hpp"

namespace gangway::mpi {

// `slots` are all of the step's on the node. A rank that has GPUs of its own sees those, unless masks choose
// among all that the step has there. Otherwise the binding chooses among the job's. Throws Error if a mask
// names a GPU that is not there.
std::vector<Indexes> gpusSeenBy(const std::vector<StepSlot>& slots, const NodeShare& share,
                                const steps::StepRequest& request);

}  // namespace gangway::mpi
