// The attributes in which a job declares how many seconds it may run. The smallest one counts.
#pragma once

#include <array>

namespace gangway {

inline constexpr std::array timeLimitAttributes{"AllowedExecuteDuration", "AllowedJobDuration", "MaxRuntime"};

}  // namespace gangway
