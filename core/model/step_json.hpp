// A job's steps as its attribute Steps lists them (docs/attributes.md).
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "core/model/progress.hpp"

namespace gangway {

nlohmann::json stepsToJson(const std::vector<StepRecord>& steps);
// Throws nlohmann's exceptions.
std::vector<StepRecord> stepsFromJson(const nlohmann::json& list);

}  // namespace gangway
