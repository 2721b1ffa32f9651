// The steps of jobs that have ended.
#pragma once

#include "launcher/client/jobs.hpp"

namespace gangway {

// A row for each step of each job that `query` finds, or for each group of folded steps.
void printSteps(const Client& client, JobQuery query, bool asJson);

}  // namespace gangway
