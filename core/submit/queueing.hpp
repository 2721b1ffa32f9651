// Carries out one queue statement.
#pragma once

#include "core/submit/job.hpp"
#include "core/submit/queue_statement.hpp"

namespace gangway::submit {

// Adds the statement's rows to job.rows, and moves job.row past them. Every rule runs for the first row; for
// the others only those run that read something which differs. Throws Error.
void queueJobs(const QueueStatement& statement, Job& job);

}  // namespace gangway::submit
