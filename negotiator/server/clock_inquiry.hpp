// Asking other hosts for the time, before a term begins on a clock that is in doubt (pool_clock.hpp).
#pragma once

#include "core/config/host_config.hpp"
#include "negotiator/server/pool_clock.hpp"

namespace gangway {

// If the clock is in doubt and the pool has other hosts, this listens on the negotiator's port for a few
// seconds, since every agent that calls begins with its time. Blocks. Throws Error.
ClockVerdict judgeClock(const Home& home, const HostConfig& host, const Facts& facts);

}  // namespace gangway
