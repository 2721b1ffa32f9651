// The times that follow from a pool's job lease. Counted from a node's last renewal:
//
//   lease          the negotiator may have been away this long, and no job stands still
//   granted()      the node freezes its jobs
//   timeout()     the negotiator requeues them
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "core/text/quantities.hpp"

namespace gangway {

struct LeaseTerms {
  Duration lease{};

  Duration margin() const { return std::max<Duration>(lease / 10, std::chrono::seconds(3)); }
  // The addition covers the age of the last renewal, and the time to connect again.
  Duration granted() const { return lease + margin() / 2; }
  Duration timeout() const { return lease + margin(); }
  // A node that is silent for this long is disconnected: it gets no new jobs, and those it has are
  // unconfirmed.
  Duration silence() const { return std::min<Duration>(lease, std::chrono::seconds(20)); }
  // The pause between a node's renewals: a second, or more if the pool would send over 1,000 a second.
  Duration heartbeat(std::size_t nodes) const {
    const auto wanted = std::clamp<std::size_t>(nodes, 1000, 5000);
    return std::min(Duration(static_cast<Duration::rep>(wanted)), margin() / 6);
  }
};

}  // namespace gangway
