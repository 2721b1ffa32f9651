// Runs a trace through the negotiator's own Policy, on a simulated clock. The policy is told what a live pool
// would know: a job's requests when it is submitted, and its run time only once it has ended.
#pragma once

#include "core/config/pool_config.hpp"
#include "negotiator/policy/prediction.hpp"
#include "negotiator/sim/swf.hpp"

namespace gangway::sim {

inline constexpr std::int64_t maxSimulatedNodes = 100'000;
inline constexpr std::int64_t maxSimulatedCpus = 4096;

struct Setup {
  PoolConfig config;
  // What is not given comes from the trace's header.
  std::optional<std::int64_t> nodes;
  std::optional<std::int64_t> cpus;
  // The memory of each node. Without it, memory is unlimited.
  std::optional<MiB> memory;
  // The percentage of jobs whose limits the policy is told. All runs are still cut to their limits.
  std::int64_t limitsDeclared = 100;
  // Jobs without a requested time are replayed, not dropped.
  bool keepUnlimited = false;
};

struct Outcome {
  std::string user;
  std::int64_t processors = 0;
  Duration submit{};
  // Up to the start of the attempt that finished.
  Duration wait{};
  Duration run{};
  // What the policy expected of the run when it started.
  std::optional<Prediction> prediction;
};

struct Replay {
  std::int64_t nodes = 0;
  std::int64_t cpus = 0;
  // In the order of submission.
  std::vector<Outcome> jobs;
  // How many were left out, for each reason.
  std::map<std::string, std::int64_t> dropped;
  std::int64_t evictions = 0;
};

// Events at one moment share a pass. An evicted job leaves at once and begins again. Throws Error.
Replay replay(const Trace& trace, const Setup& setup);

}  // namespace gangway::sim
