// Requests that a batch script makes from its node, such as for the next job of a chain.
#pragma once

#include <string>

#include "core/wire/messages.hpp"
#include "negotiator/queue/queue.hpp"
#include "negotiator/server/api.hpp"

namespace gangway {

// Serves it as the job's owner on the job's submit host, but never as an admin, and only while the attempt
// runs on `node`. It may list and submit jobs, and stop or await the owner's. It gets no sign-in link, output
// or stream, and edits nothing.
void callAsOwner(Api& api, const Queue& queue, const std::string& node, const wire::JobRequest& request,
                 const Reply& reply);

}  // namespace gangway
