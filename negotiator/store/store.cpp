#include "negotiator/store/store.hpp"

#include <algorithm>

namespace gangway {

Retention Retention::believing(Time noted) const {
  return {before - std::max(spare - (noted + clockNotePause), Duration{}), rows, spare};
}

Retention retentionOf(const PoolConfig& config, Time now) {
  // Whoever waits for a cluster must have time to read its outcome, even across a failover.
  constexpr Duration spared = std::chrono::minutes(1);
  return {now - config.historyAge, config.historyJobs, now - spared};
}

}  // namespace gangway
