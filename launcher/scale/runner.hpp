// Runs a study's jobs one at a time, so that they disturb neither each other nor the network between them.
#pragma once

#include <functional>

#include "launcher/client/submission.hpp"
#include "launcher/scale/journal.hpp"

namespace gangway::scale {

// Queues the program as a gang over `nodes` nodes, after `adjust` has had its say.
using SubmitRun = std::function<Submitted(std::int64_t nodes, const std::function<void(Cluster&)>& adjust)>;

// Adds to the journal the runs of `plan` that it lacks, on whole nodes that meet `requirement`, with progress
// on standard error. An ending signal removes the job under way and ends the process. Throws Error.
void runStudy(const Client& client, const StudyPlan& plan, const std::string& requirement,
              const SubmitRun& submit, Journal& journal);

}  // namespace gangway::scale
