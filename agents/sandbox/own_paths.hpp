// Which paths of the node a job must find, in its private /tmp and in its container.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "agents/sandbox/sandbox.hpp"
#include "core/process/private_tmp.hpp"
#include "core/process/starter.hpp"

namespace gangway::agent {

// The attempt's directories, and the programs and sockets by which it reaches its pool.
std::vector<std::string> poolPathsOf(const Site& site, const Sandbox& sandbox);

// The inputs that the slot lists and that it reads where they lie, made absolute.
std::vector<std::string> inputsInPlace(const Sandbox& sandbox, const SlotSetup& setup);

// Once the inputs are staged. Throws Error.
// `processes` has one for each slot.
PrivateTmp privateTmpOf(const Site& site, const Sandbox& sandbox, std::span<const ProcessPlan> processes);

}  // namespace gangway::agent
