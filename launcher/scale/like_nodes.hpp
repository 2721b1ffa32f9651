// Picks the nodes that a study runs on, so that its times compare.
#pragma once

#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "launcher/client/client.hpp"

namespace gangway::scale {

struct LikeNodes {
  std::vector<std::string> names;
  // A clause for Requirements that only these nodes meet.
  std::string requirement;
  // "16 cores and 64 GiB (AMD EPYC 7313)"
  std::string hardware;
  bool pretend = false;
};

// The largest set of nodes of like hardware that are open, meet the job's requirements and can hold
// `slotsPerNode` of its slots. Throws Error if there is none.
LikeNodes findLikeNodes(const Client& client, const classad::Ad& job, std::int64_t slotsPerNode);

}  // namespace gangway::scale
