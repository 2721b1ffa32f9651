// What a gang's nodes agree on before any rank starts: where programs can meet, and which node writes each
// shared output file. Each node brings an introduction to one fence, and all draw the same conclusions from
// the result.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "mpi/link/orders.hpp"

namespace gangway::mpi {

struct Rendezvous {
  // The address of the first node, as the others reach it.
  std::string address;
  // Free on the first node.
  std::uint16_t port = 0;
  // For each file of this node's ranks that another node writes: that node, the first of those that name it.
  std::map<std::string, NodeIndex> writers;
  // The nodes for which this one writes a file.
  std::set<NodeIndex> senders;
};

// Only the first node's `port` counts.
std::string introduction(const GangPlan& plan, std::uint16_t port);

// `introductions` are those of all nodes, in any order. Throws Error.
Rendezvous rendezvousOf(const GangPlan& plan, std::string_view introductions);

}  // namespace gangway::mpi
