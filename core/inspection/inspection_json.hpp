// An inspection as `gangway inspect --json` and the API give it (docs/inspecting.md).
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/inspection/views.hpp"
#include "core/model/ids.hpp"

namespace gangway {

nlohmann::json inspectionJson(JobId job, const inspection::Inspection& seen, bool stacks);

}  // namespace gangway
