// What a running job may ask for itself, with condor_chirp: to read and set its attributes, and to add to its
// log.
#pragma once

#include <string>

#include "negotiator/server/engine.hpp"

namespace gangway {

// `node` is the one that passed the request on. Send the answer once the change is stored.
wire::Answer answerJobRequest(Engine& engine, const std::string& node, const wire::JobRequest& request);

}  // namespace gangway
