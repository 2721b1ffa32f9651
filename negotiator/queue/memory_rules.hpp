// What becomes of a job that needs more memory than it has (docs/job-policy.md).
#pragma once

#include <optional>
#include <string>

#include "negotiator/queue/transitions.hpp"

namespace gangway {

// The next larger request of retry_request_memory, if the attempt was killed for its memory, or failed after
// using more than it asked for. `ad` tells of the attempt's end.
std::optional<MiB> largerMemory(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end);

// The line to change, for a job that was killed for its memory.
std::string memoryAdvice(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end);

}  // namespace gangway
