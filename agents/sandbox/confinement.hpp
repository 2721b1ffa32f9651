// What an attempt may use of its node (docs/nodes.md), and what the node says of its isolation.
#pragma once

#include "agents/isolation/limits.hpp"
#include "agents/sandbox/sandbox.hpp"
namespace gangway::agent {

// For all of the attempt's slots on this node together.
isolation::Limits limitsOf(const Site& site, const Sandbox& sandbox);

// Sets Isolation, and IsolationNote if anything that should be enforced is not.
void describeIsolation(AdText& ad, const Site& site, const isolation::Ability& ability);

}  // namespace gangway::agent
