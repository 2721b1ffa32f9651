// The job that runs a DAG: gangway-dagman in the scheduler universe.
#pragma once

#include <optional>
#include <string>

#include "core/submit/expand.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/dag/request.hpp"

namespace gangway::dag {

// Its submit description, as condor_submit_dag leaves it in FILE.condor.sub. `more` are further lines.
// Throws Error.
submit::Source dagJobSource(const Request& request, const Dag& dag, const Home& home,
                            const std::vector<std::string>& more = {});

// A submit file's value that expands to `text`. Throws Error if there is none.
std::string asSubmitValue(const std::string& text);

// The job in the queue that runs this file of the caller's.
std::optional<ClusterId> runningDag(const Client& client, const Request& request, ClusterId but = {});

// Whether its last run has ended, and in success. Throws Error.
bool hasSucceeded(const Request& request);

// Reads the DAG and the rescue file that it would begin from, and says which that is. Throws Error.
Workflow checkWorkflow(const Request& request, std::string& rescueFile);

// Throws Error, also if the DAG is running already.
Submitted submitDag(const Client& client, const Request& request, const submit::Source& source,
                    const submit::Options& options);

}  // namespace gangway::dag
