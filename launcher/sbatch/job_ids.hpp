// Slurm's names for jobs. A job's id is its cluster's number, and an array's task is "12_3", by its index.
// Scripts also need one number that is the task's alone: that is its raw id (core/model/raw_id.hpp).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/client/jobs.hpp"

namespace gangway::slurm {

// Its index in its array. In a cluster from a submit file, each job after the first has its ProcId.
std::optional<std::int64_t> indexOf(const classad::Ad& job);
// "12" or "12_3".
std::string idText(const classad::Ad& job);
std::string rawIdText(const classad::Ad& job);

// What a user names: "12", "12_3", "12_[1-4,7]" or a raw id, and after a dot a step.
struct Named {
  ClusterId cluster{};
  std::optional<ProcId> proc;
  // Ascending. All if empty.
  std::vector<std::int64_t> indices;
  // "batch", or a number from 0.
  std::optional<std::string> step;

  // Throws UsageError.
  static Named parse(const std::string& text);
  bool isWholeCluster() const { return !proc && indices.empty(); }
  bool covers(const classad::Ad& job) const;
};

// Each word may be a list with commas.
std::vector<Named> parseIds(const std::vector<std::string>& words);
// Their clusters, as a Selection takes them.
std::vector<std::string> clustersOf(const std::vector<Named>& names);
// Gangway's ids of those of its jobs that are in the queue or the history.
std::vector<std::string> resolve(const Client& client, const Named& name);

}  // namespace gangway::slurm
