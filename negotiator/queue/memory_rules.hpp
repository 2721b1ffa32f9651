// What becomes of a job that needs more memory than it has (docs/job-policy.md).
#pragma once

#include <optional>
#include <string>

#include "negotiator/policy/policy.hpp"
#include "negotiator/queue/transitions.hpp"

namespace gangway {

struct MemoryRetry {
  // For the job's ad.
  classad::Ad changes;
  std::string reason;
};

// How the job runs again, if it does: with room for its peak after its node ran out of memory, or with the
// next value of retry_request_memory. `ad` tells of the attempt's end.
std::optional<MemoryRetry> retryForMemory(const classad::Ad& ad, const Attempt& attempt,
                                          const AttemptEnd& end, const Policy& policy);

// The remedy, after "; ", for a job that is held for lack of memory. Empty for any other fault.
std::string memoryAdvice(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end);

}  // namespace gangway
