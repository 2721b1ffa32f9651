// What outlasts the negotiator besides jobs and nodes, as JSON:
//
//   {"version": 1, "time": ms, "accounts": [[user, group, average, used seconds]…],
//    "factors": {user: factor}, "drains": {node: [reason, from ms, until ms or null, …]},
//    "run_times": [[hash, last ms, before last ms, …]…], "narrow_run_times": the same,
//    "guarantee": null or [cluster, proc, free by ms, {node: slots}]}
//
// A node's list has those three values for each of its drains. A family has from one run up. The first
// release wrote two runs for each, and neither of the last two keys.
#pragma once

#include "negotiator/policy/state.hpp"

namespace gangway::policy {

std::string saveState(const State& state, Time now);
// Throws Error.
void restoreState(State& state, const std::string& saved, Time now);

}  // namespace gangway::policy
