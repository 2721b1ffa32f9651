// A client in a batch job, on a node that serves no users. The node's agent passes on some of its requests
// (core/transport/job_call.hpp).
#pragma once

#include "core/config/home.hpp"

namespace gangway {

inline constexpr const char* agentSocketVariable = "GANGWAY_AGENT_SOCKET";

bool isInJobOnNode(const Home& home);

// Call it before a job is queued in the foreground. Throws Error on such a node, which passes on no stream.
void refuseForegroundOnNode(const Home& home);

}  // namespace gangway
