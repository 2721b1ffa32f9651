// The parent of all attempts' memory cgroups. Its limit is what the node offers, so when jobs that state no
// memory take more than is left, the kernel kills a job long before the node itself runs out.
#pragma once

#include <string>

#include "agents/isolation/limits.hpp"
#include "agents/isolation/place.hpp"

namespace gangway::isolation {

class NodeCgroup {
 public:
  NodeCgroup() = default;
  // Makes it. Throws Error.
  NodeCgroup(const Place& parent, const std::string& name);

  // Where attempts' cgroups are made. Under v1 the other controllers' are not beneath this one.
  const Place& inside() const { return inside_; }

  // An attempt begins or ends. The limit always has room for all requests, spawn layers included.
  void admit(const Limits& limits);
  void dismiss(const Limits& limits) { requested_ -= limits.requested; }

  // After the controllers were taken away. Throws Error.
  void restore();

 private:
  bool applyLimit(MiB limit) const;

  Place inside_;
  MiB requested_;
  MiB limit_;
};

// The oom_score_adj for an attempt's processes; 0 for one that cannot exceed its request.
//
// The kernel kills the process with the highest sum of its size and this many thousandths of the node's
// memory. Take a node of 1,000 MiB. A job that states none, and is matched as 128 MiB, gets 872, so each of
// its processes scores over 872 MiB. No job beside it can have requested more than 872 MiB, so none that
// keeps to its request scores as much.
int killPriorityOf(const Limits& limits);
// For an attempt that is known to be over its request.
inline constexpr int firstToKill = 1000;

}  // namespace gangway::isolation
