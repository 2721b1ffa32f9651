// Gangway says where a job runs by its node, "n1", and HTCondor by its slot, "slot1@n1".
#pragma once

#include <string>

#include "core/classad/ad.hpp"

namespace gangway::compat {

// The ad of a job from the pool, with slots in RemoteHost and LastRemoteHost.
classad::Ad withSlotNames(classad::Ad job);

// A constraint for the pool that holds where `constraint` does for withSlotNames() of the job.
std::string overSlotNames(const std::string& constraint);

}  // namespace gangway::compat
