// A cluster as it is submitted and stored (docs/openapi.yaml).
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/model/cluster.hpp"

namespace gangway {

nlohmann::json toJson(const Cluster& cluster);

// Checks every limit, name and expression, so that Cluster::ad() cannot fail later. Throws Error.
Cluster clusterFromJson(const nlohmann::json& json);

}  // namespace gangway
