// The names of the attributes that total what a job's attempts were granted and used.
#pragma once

#include "core/attributes/name.hpp"

namespace gangway::attr {

inline constexpr Integer grantedCpus{"GrantedCpus"};
inline constexpr Integer grantedGpus{"GrantedGPUs"};
inline constexpr Integer grantedMemory{"GrantedMemory"};
inline constexpr Real grantedCpuSeconds{"GrantedCpuSeconds"};
inline constexpr Real grantedGpuSeconds{"GrantedGpuSeconds"};
inline constexpr Integer peakMemoryUsage{"PeakMemoryUsage"};
inline constexpr Real totalRunSeconds{"TotalRunSeconds"};

}  // namespace gangway::attr
