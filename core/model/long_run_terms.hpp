// What a job asks for so that it can outlast one attempt (docs/job-policy.md). The attributes read here are
// plain values, so reading them costs nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/classad/ad.hpp"
#include "core/model/cluster.hpp"
#include "core/model/progress.hpp"

namespace gangway {

enum class AtTimeLimit : std::uint8_t { hold, requeue, end };

// "hold", "requeue" or "end", in any case.
std::optional<AtTimeLimit> parseAtTimeLimit(std::string_view word);
AtTimeLimit atTimeLimitOf(const classad::Ad& job);

// How a job's process ends to say that it has saved its state.
struct CheckpointExit {
  bool bySignal = false;
  std::int32_t code = 0;

  bool is(const Exit& exit) const;
};
std::optional<CheckpointExit> checkpointExitOf(const classad::Ad& job);

// Whether any of its jobs may have one. Their allowed_execute_duration then begins anew at each checkpoint,
// and so does not say when they leave their slots.
bool mayHaveCheckpointExit(const Cluster& cluster);

inline constexpr Duration defaultWarningTime = std::chrono::minutes(1);
inline constexpr Duration defaultCheckpointInterval = std::chrono::hours(1);

// 0 for a job that wants no warning.
int warningSignalOf(const classad::Ad& job);
// Zero for such a job.
Duration warningTimeOf(const classad::Ad& job);

// Whether it has a checkpoint exit, a warning, or a limit at which it is requeued.
bool mayCheckpoint(const classad::Ad& job);

// The values of EndCause, for a job that the pool has ended.
inline constexpr const char* endedByTimeLimit = "timeout";
inline constexpr const char* endedByNodeFailure = "node_failure";
inline constexpr const char* endedByEviction = "evicted";

}  // namespace gangway
