// What --estimate does, for the commands that would otherwise queue a job.
#pragma once

#include <string>
#include <vector>

#include "core/model/cluster.hpp"
#include "launcher/client/client.hpp"

namespace gangway {

// Prints when the cluster's first job would start, with the caller's `warnings` before the pool's. Returns
// the exit status: 1 if the pool cannot run the job, and otherwise 0.
int printEstimate(const Client& client, const Cluster& cluster, std::vector<std::string> warnings,
                  bool asJson);

}  // namespace gangway
