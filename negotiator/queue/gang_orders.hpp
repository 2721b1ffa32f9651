// What differs between the start orders of a gang's nodes. It is worked out once for an attempt, after which
// a node's order costs the same, in time and in bytes, however wide the gang is (core/wire/roster.hpp).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "negotiator/queue/node_table.hpp"

namespace gangway {

class GangOrders {
 public:
  // `job` is placed.
  GangOrders(const Span& job, const NodeTable& nodeTable, WatchTerms poolWatch);

  // Gives the order of one of the gang's nodes its slots and their parts, and a gang without members. That
  // is enough to deliver outputs.
  void addShare(wire::Start& order, const std::string& node) const;
  // Gives that gang what the node needs to run its ranks.
  void addMembers(wire::Start& order, const std::string& node) const;

 private:
  Span job_;
  const NodeTable& nodeTable_;
  WatchTerms watch_;
  // Without AllRemoteHosts, unless an expression of theirs reads it.
  std::vector<wire::Part> parts_;
  // For each node, in the order of their lowest ranks: its places in the placement.
  std::vector<std::vector<std::uint32_t>> slotsOf_;
  std::unordered_map<std::string_view, std::uint32_t> indexOf_;
  std::string roster_;
  bool needsManagerHost_ = false;
};

}  // namespace gangway
