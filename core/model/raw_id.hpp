// One number for a job of an array, for scripts that take $SLURM_JOB_ID to be theirs alone: the cluster's
// number, and then the ProcId in ten digits. No cluster has so high a number.
#pragma once

#include <cstdint>
#include <optional>

#include "core/model/ids.hpp"

namespace gangway {

inline constexpr int rawIdProcDigits = 10;
inline constexpr std::int64_t rawIdsOfCluster = 10'000'000'000;

inline std::uint64_t rawIdOf(JobId job) {
  return number(job.cluster) * std::uint64_t{rawIdsOfCluster} + job.proc;
}

inline std::optional<JobId> jobOfRawId(std::int64_t raw) {
  if (raw < rawIdsOfCluster || raw % rawIdsOfCluster > UINT32_MAX) return std::nullopt;
  return JobId{ClusterId{static_cast<std::uint32_t>(raw / rawIdsOfCluster)},
               static_cast<ProcId>(raw % rawIdsOfCluster)};
}

}  // namespace gangway
