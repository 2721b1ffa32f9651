// A gang's roster: its nodes, and which ranks and how many CPUs each has. Every node needs all of it, so to
// list it in each start order would cost the square of the gang's width.
//
// It is packed as runs. "node0001" to "node9999" is one run, and so are the addresses of a subnet and ranks
// that are dealt out evenly, so the roster of a regular gang takes a few dozen bytes however wide that is.
// A roster that stays large goes only to the gang's first node, and the agents pass it down a tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/wire/messages.hpp"

namespace gangway::wire {

// The largest that goes to every node with its order.
inline constexpr std::size_t largestInlineRoster = 1500;

// The tree is that of the gang's fences, which then find their connections open.
inline constexpr std::uint32_t rosterArity = 8;
constexpr std::uint32_t parentInGang(std::uint32_t node) {
  return (node - 1) / rosterArity;
}
constexpr std::uint32_t firstChildInGang(std::uint32_t node) {
  return node * rosterArity + 1;
}

// Of the gang's `nodes`, `nodeOfRank` and `cpusOfNode`.
std::string packRoster(const Gang& gang);

// Fills in those three from the roster of the order's gang, and AllRemoteHosts in its ads. Throws Error if
// the roster is damaged, or does not have the order's slots on the gang's node `self`.
void unpackRoster(Start& order);

}  // namespace gangway::wire
