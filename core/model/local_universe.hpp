// Jobs that run on their submit host (docs/workflows.md). They take no slot, so the policy never sees them,
// and their attempt names the submit host's agent where others name a node.
#pragma once

#include <cstdint>

#include "core/attributes/job.hpp"
#include "core/classad/ad.hpp"
#include "core/model/cluster.hpp"

namespace gangway {

inline bool isLocal(const classad::Ad& job) {
  const auto universe = job.get(attr::jobUniverse).integer();
  return universe == static_cast<std::int64_t>(Universe::local) ||
         universe == static_cast<std::int64_t>(Universe::scheduler);
}

inline bool isLocal(const Cluster& cluster) {
  return isLocal(*cluster.common);
}

}  // namespace gangway
