// Runs a program of the node's for the agent itself, such as Apptainer or nvidia-smi. All of this blocks.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/process/starter.hpp"
#include "core/text/quantities.hpp"

namespace gangway::agent {

inline constexpr const char* systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// On the agent's PATH or the system's. Empty if it is on neither.
std::string findTool(std::string_view name);

// Asked several times a second. With a reason, the program is killed.
using WhyStop = std::function<std::optional<std::string>()>;
WhyStop stopAfter(Duration time);

// Gives the last 64 KiB that it printed. If it fails, throws Error with its last words or the reason to stop.
std::string runTool(const ProcessPlan& plan, const WhyStop& whyStop);

}  // namespace gangway::agent
