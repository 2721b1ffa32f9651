// Queuing a batch script: an allocation, on whose first node the script runs once.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/submit/job_spec.hpp"

namespace gangway {

// The text of the script at `path`, or of standard input for "-". Throws Error, naming what is wrong with it.
std::string readScript(const std::string& path);

// Fills in the array from such as "0-99%10" or "1,5,10-30:5". Throws UsageError.
void parseArray(std::string_view text, submit::Batch& batch);

// The cluster of `job`, which has a `batch` and whose command is the script's path and arguments. Adds the
// caller's directory, environment and limits, and the default output file. Throws Error.
Cluster batchCluster(submit::JobSpec job, ClusterId id);

class Client;
struct Submitted;

// Reserves an id, and queues that cluster.
Submitted submitBatch(const Client& client, const submit::JobSpec& job,
                      const std::optional<std::string>& token = {});

}  // namespace gangway
