// The names of the attributes that say how a gang is watched, and what was seen (docs/inspecting.md).
#pragma once

#include "core/attributes/name.hpp"

namespace gangway::attr {

inline constexpr Integer noticeAfter{"NoticeAfter"};
inline constexpr Integer stopHungAfter{"StopHungAfter"};
inline constexpr Flag measureMpiTime{"MeasureMpiTime"};

// Each of these three is a list of strings.
inline constexpr Expression findings{"Findings"};
inline constexpr Expression findingKinds{"FindingKinds"};
inline constexpr Expression stacks{"Stacks"};
inline constexpr Real mpiTimeShare{"MpiTimeShare"};

}  // namespace gangway::attr
