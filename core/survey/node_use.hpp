// How much of a node is in use, and whether it takes jobs. `gangway status`, `gangway topology`, the portal
// and the metrics all count by these, from the ad in which the policy shows what it has left, so they cannot
// differ.
#pragma once

#include "core/classad/ad.hpp"
#include "core/survey/survey.hpp"

namespace gangway {

// What no job holds, whether or not the node takes jobs.
NodeShare unusedOn(const classad::Ad& node);
// An exclusive job holds all of it.
NodeShare usedOn(const classad::Ad& node);
// False while it is absent, unhealthy, draining or drained.
bool takesJobs(const classad::Ad& node);

}  // namespace gangway
