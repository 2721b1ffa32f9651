// Reads a trace in the Standard Workload Format of the Parallel Workloads Archive: a line of 18 numbers for
// each job, with -1 for what is unknown, and comments after ";".
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::sim {

inline constexpr std::size_t maxTraceJobs = 10'000'000;
inline constexpr std::size_t maxTraceLine = 65'536;

// Negative where the trace does not say.
struct TraceJob {
  Duration submit{};
  Duration run{};
  Duration limit{};
  // The processors that were requested, or else those allocated.
  std::int64_t processors = 0;
  // For each processor.
  MiB memory;
  std::int64_t user = -1;
  std::int64_t group = -1;
  std::int64_t program = -1;
  std::int64_t queue = -1;
  // One part of a checkpointed job's run, which another line sums up.
  bool partial = false;
};

struct Trace {
  std::vector<TraceJob> jobs;
  // From the header.
  std::optional<std::int64_t> maxNodes;
  std::optional<std::int64_t> maxProcessors;
  // `gangway history --swf` wrote it, and named its users and groups.
  bool fromGangway = false;
  std::map<std::int64_t, std::string> users;
  std::map<std::int64_t, std::string> groups;
  // In lower case. Any trace may name them, as in "; Queue: 1 debug".
  std::map<std::int64_t, std::string> queues;
};

// Plain or gzipped; "-" is standard input. Throws Error, which names the first malformed line.
Trace readTrace(const std::string& path);

}  // namespace gangway::sim
