// What a job's record says of its outputs.
#pragma once

#include "negotiator/queue/dispatcher.hpp"

namespace gangway {

// With LeftBehind and RenamedOutputs as the nodes tell them.
JobState delivered(JobState state, const AttemptEnd& end);

}  // namespace gangway
