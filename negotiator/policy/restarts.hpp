// The gangs that have lost a node, and wait for a spare. Each goes before all other jobs until it has
// started, and for a short while nothing else may take the room that it had on its other nodes.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "negotiator/policy/policy.hpp"

namespace gangway::policy {

struct Bucket;
struct State;

inline constexpr Duration survivorsKeptFor = std::chrono::minutes(1);

struct Restart {
  // By node.
  std::map<std::string, std::int64_t> slots;
  Time keptUntil;
};

// For jobs that begin to wait. It goes by their KeptNodes.
void noteRestart(State& state, const Jobs& jobs);

// Reserves what the gang had on its surviving nodes, for the rest of this pass.
void keepSurvivors(State& state, const Restart& restart, Bucket& bucket);

}  // namespace gangway::policy
