// A job with no time limit is let onto nodes before an advance reservation on a guess, and may still be there
// when the reservation begins. It stays for as long as no job waits that the reservation is for.
#pragma once

#include "negotiator/policy/state.hpp"

namespace gangway::policy {

// Ends a pass. Jobs that started before the reservation was made are spared.
void evictIntruders(State& state, Decisions& decisions, Time now);

}  // namespace gangway::policy
