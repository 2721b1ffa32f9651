// Where a job's output is, for its owner and for admins.
#pragma once

#include <cstdint>

#include "negotiator/server/api.hpp"

namespace gangway {

// The query's "rank", or 0. Throws Error.
std::uint32_t rankAskedFor(const Request& request);
// Answers GET /v1/jobs/{id}/stream?files=true, also for a job that has ended.
void locateOutputFiles(Api& api, const Request& request, const Reply& reply);

}  // namespace gangway
