// From a prepared sandbox to what the keeper starts: the job's process, or a gang's spawn layer.
#pragma once

#include "agents/keeper/messages.hpp"
#include "agents/sandbox/sandbox.hpp"

namespace gangway::agent {

// The slot's command, with the job's environment (docs/environment.md) and its binding. Throws Error.
ProcessPlan processOf(const Site& site, const Sandbox& sandbox, const SlotSetup& setup);

// Throws Error.
keeper::Launch launchOf(const Site& site, const Sandbox& sandbox);

}  // namespace gangway::agent
