// gangway run --detach: a command that is queued and left to itself, with its output in files.
#pragma once

#include "core/submit/job_spec.hpp"
#include "launcher/jobs/submit_report.hpp"

namespace gangway {

// Each rank has files of its own; with `label` all share one pair, in which each line starts with its rank.
// Returns the exit status. Throws ProgramError and Error.
int runDetached(const Client& client, submit::JobSpec job, bool label, const SubmitReport& report);

}  // namespace gangway
