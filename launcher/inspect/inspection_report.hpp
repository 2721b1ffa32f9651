// What `gangway inspect` prints (docs/inspecting.md).
#pragma once

#include <string>

#include "core/inspection/views.hpp"
#include "core/model/ids.hpp"

namespace gangway {

// Unless `everyRank`, more than 16 ranks are folded into at most 16 rows of ranks with like figures.
std::string inspectionText(JobId job, const inspection::Inspection& seen, bool everyRank);

}  // namespace gangway
