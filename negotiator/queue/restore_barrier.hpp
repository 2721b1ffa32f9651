// After a restore, nodes may be running jobs that the backup has as waiting. Nothing may start until every
// node has either had those stopped, or been away for a whole lease, or been revoked.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "negotiator/queue/node_table.hpp"

namespace gangway {

class RestoreBarrier {
 public:
  explicit RestoreBarrier(Duration lease) : lease_(lease) {}

  // Call it with each batch of orders, as soon as it is taken from the queue. Whether jobs may start again.
  bool settles(const NodeTable& nodeTable, const std::vector<AgentOrder>& orders, Time now);
  // When it must be asked again even if no node says anything.
  std::optional<Time> nextDeadline() const;

 private:
  Duration lease_;
  // The attempts that a node was told to stop and has not reported as ended, and by when they must have.
  std::map<std::pair<LinkId, AttemptId>, Time> strays_;
};

}  // namespace gangway
