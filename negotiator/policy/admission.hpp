// What is checked and settled once, when a cluster is submitted.
#pragma once

#include "negotiator/policy/state.hpp"

namespace gangway::policy {

// As Policy::admit().
std::vector<std::string> admitCluster(State& state, Cluster& cluster, bool byAdmin, Time now);

}  // namespace gangway::policy
