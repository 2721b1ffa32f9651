// Finds out which of a job's demands rule out which nodes, however idle they are.
#pragma once

#include "negotiator/policy/state.hpp"

namespace gangway::policy {

// Fills in the nodes and the obstacles. For a job that could not run even on an idle pool, it also sets the
// cause, a summary that begins with "because", and notes.
Explanation diagnose(const State& state, const Jobs& jobs, const Profile& profile, Time now);

// "it needs 6 CPUs, and the quota of group a is 5 CPUs", for what Profile::exceeded() gave.
std::string describeExcess(const Profile& profile, const Profile::Use& use, const Pool& pool);

}  // namespace gangway::policy
