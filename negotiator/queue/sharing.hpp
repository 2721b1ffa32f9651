// Whether a job's nodes see its directory.
#pragma once

#include "negotiator/queue/roster.hpp"

namespace gangway {

// A gang's nodes must agree, so all transfer their files if any of them has to.
bool runsInPlace(const Span& job, const Placement& placement, const Roster& roster);

}  // namespace gangway
