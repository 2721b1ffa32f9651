// The limits of setrlimit(2) for a job's processes, and the attributes that carry them (docs/environment.md).
#pragma once

#include <cstdint>
#include <vector>

namespace gangway {

namespace classad {
class Ad;
}

inline constexpr std::uint64_t noLimit = UINT64_MAX;

struct ResourceLimit {
  // RLIMIT_STACK and so on.
  std::int32_t resource = 0;
  std::uint64_t soft = noLimit;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & resource & soft;
  }
};

// What the job states, and the default for the rest: no core file, and no other limit.
std::vector<ResourceLimit> resourceLimitsOf(const classad::Ad& job);

// States this process's own soft limits in the ad of a job that is to run in its place.
void passOnResourceLimits(classad::Ad& job);

// Each is cut to the hard limit. Only that of locked memory is lifted first, if the process may do so:
// fabrics cannot work without it. Async-signal-safe.
void applyResourceLimits(const std::vector<ResourceLimit>& limits);

}  // namespace gangway
