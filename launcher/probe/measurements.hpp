// What a probe has measured (docs/nodes.md#probing), as its program prints it and as the pool keeps it.
//
// The pool keeps each node's 16 fastest and 16 slowest links. It takes results on a user's word, for the
// nodes that an exclusive job of that user had within the last hour.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::probe {

// Both are as in mpi/probe/probe.h.
struct Domain {
  std::int64_t numa = 0;
  std::int64_t cores = 0;
  double arithmetic = 0;
  double memory = 0;
  double cpuShare = 1;
};

struct Link {
  double latency = 0;
  double bandwidth = 0;
  double leastLatency = 0;
  double mostBandwidth = 0;
};

struct ProbeFinding {
  // "slow_node", "slow_network", "slow_link", "switches" or "drift".
  std::string kind;
  std::vector<std::string> nodes;
  std::string text;
};

struct ProbedNode {
  std::string name;
  // Equal for nodes of like hardware.
  std::size_t kind = 0;
  // Empty where the configuration names none.
  std::string switchName;
  MiB memory;
  std::vector<Domain> domains;
  // By the other end.
  std::map<std::string, Link> links;

  // Of a result that the pool has kept: when and by whom it was measured, and what was found of this node.
  Time time{};
  std::string user;
  std::vector<ProbeFinding> findings;

  // The slowest core's, the sum over domains, and the best link's; 0 where there is none.
  double arithmetic() const;
  double memoryBandwidth() const;
  Link bestLink() const;
};

using KeptResults = std::map<std::string, ProbedNode>;

// Adds the program's output to the nodes of its plan. Throws Error.
void readOutput(std::string_view output, std::vector<ProbedNode>& nodes);

// As `gangway probe --json` and POST /v1/probes have them.
nlohmann::json toJson(const ProbedNode& node);
nlohmann::json toJson(const ProbeFinding& finding);
// From the answer of GET /v1/probes.
KeptResults keptFromJson(const nlohmann::json& answer);
// Each once, with all the nodes that it is kept for.
std::vector<ProbeFinding> findingsOf(const KeptResults& kept);

double medianOf(std::vector<double> values);
// "12.3 GB/s", "12.5 MB/s"; "1.8 µs", "2.1 ms".
std::string formatBandwidth(double gigabytes);
std::string formatLatency(double microseconds);

}  // namespace gangway::probe
