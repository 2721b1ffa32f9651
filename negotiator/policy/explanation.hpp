// Says why a job waits, from what the last pass decided.
#pragma once

#include "negotiator/policy/state.hpp"

namespace gangway::policy {

std::optional<Explanation> explainWait(const State& state, JobId job, Time now);

}  // namespace gangway::policy
