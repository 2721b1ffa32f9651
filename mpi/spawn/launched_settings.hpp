// The surroundings of what a launcher in a job's script starts on this node: its remote shells, and its
// ranks.
#pragma once

#include <string_view>

#include "mpi/link/rank_request.hpp"
#include "mpi/spawn/settings.hpp"

namespace gangway::mpi {

// `host` is a slot's number, or else stands for all of the gang's slots here: that gives the first slot's
// surroundings, with the cores and GPUs of all. `caller` has what gangway-rsh passes on of its environment,
// and `folder` is where below its scratch directory it was called, such as "/case".
ProcessPlan shellProcess(const GangPlan& plan, const Machine& machine, std::string_view host,
                         std::string_view command, Environment caller, const std::string& folder = "");

// A launcher copies some or all of its own environment to every rank. This replaces what Gangway provided
// there with what it provides here, and shares the cores out among the ranks. Throws Error.
RankGrant grantFor(const GangPlan& plan, const Machine& machine, const RankRequest& request);

}  // namespace gangway::mpi
