// Ended jobs as a trace in the Standard Workload Format, which `gangway simulate` and other simulators read.
#pragma once

#include "launcher/client/jobs.hpp"

namespace gangway {

// Prints the jobs in the order of submission, each with its last attempt. Times are whole seconds, and a job
// that ran at all ran for one at least. Comments in the header name the users and groups behind the numbers.
void printJobsAsSwf(const Client& client, JobQuery query);

}  // namespace gangway
