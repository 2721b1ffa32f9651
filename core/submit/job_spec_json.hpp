// A JobSpec as the API takes it (docs/openapi.yaml).
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/submit/job_spec.hpp"

namespace gangway::submit {

// A field that is null counts as absent. Throws Error, naming the field.
JobSpec jobSpecFromJson(const nlohmann::json& fields);

}  // namespace gangway::submit
