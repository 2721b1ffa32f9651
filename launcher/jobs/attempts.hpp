// `gangway history --attempts`: each attempt of some jobs, with what it was granted and what it used.
#pragma once

#include "launcher/client/jobs.hpp"

namespace gangway {

// Prints the attempts of the jobs that the query finds in the history, and of those that it names which are
// still in the queue.
void printAttempts(const Client& client, JobQuery query, bool asJson);

}  // namespace gangway
