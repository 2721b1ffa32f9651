// One pass over the waiting jobs: keep promises, serve the overdue, take turns by fair share, and backfill.
#pragma once

#include "negotiator/policy/state.hpp"

namespace gangway::policy {

Decisions runPass(State& state, Time now, std::size_t enoughSlots);

}  // namespace gangway::policy
