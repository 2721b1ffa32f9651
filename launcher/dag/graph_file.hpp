// FILE.dagman.graph: a DAG's outline with the state of its nodes, which the API and the portal show
// (docs/openapi.yaml).
#pragma once

#include <string>
#include <vector>

#include "launcher/dag/journal.hpp"
#include "launcher/dag/node_jobs.hpp"
#include "launcher/dag/outline.hpp"

namespace gangway::dag {

// JSON of less than 2 MiB. Each box counts all its nodes, and lists those that matter most.
std::string graphText(const RunId& run, const Dag& dag, const std::vector<Box>& boxes, const Flow& flow,
                      const NodeJobs& jobs);

}  // namespace gangway::dag
