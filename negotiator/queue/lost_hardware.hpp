// Keeps a node out that returns with less hardware than it had, until an admin resumes it or the hardware is
// back (docs/nodes.md).
#pragma once

#include <optional>
#include <string>

#include "negotiator/policy/policy.hpp"
#include "negotiator/queue/changes.hpp"

namespace gangway {

// "it has come back with less hardware: 48 of 64 cores, 3 of 4 GPUs; …", or nothing if it lacks nothing.
std::optional<std::string> whatIsLost(const NodeOffer& before, const NodeOffer& now);

// Before `known` is replaced by `offer`. Gives a line for the decision log if it has changed the node's
// drains.
std::optional<std::string> reviewHardware(const NodeRecord& known, const NodeOffer& offer, Policy& policy,
                                          Time now);

}  // namespace gangway
