// What a job that was submitted as Slurm's is told of its allocation (docs/slurm.md).
#pragma once

#include "agents/sandbox/sandbox.hpp"
#include "agents/sandbox/site.hpp"
#include "core/process/environment.hpp"

namespace gangway::agent {

// Does nothing for another job. `environment` has Gangway's own variables already.
void addSlurmVariables(Environment& environment, const Site& site, const wire::Start& order,
                       const SlotSetup& setup);

}  // namespace gangway::agent
