// The jobs that a DAG has in the queue, and what each node's come to. It does no I/O, and an event may be
// given twice.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "launcher/dag/pool_calls.hpp"

namespace gangway::dag {

class NodeJobs {
 public:
  struct Tracked {
    Step step;
    // By job. A code is there once the job has ended.
    std::vector<JobStatus> statuses;
    std::vector<std::optional<int>> codes;
    std::uint32_t left = 0;
    std::uint32_t failures = 0;
    int firstFailure = 0;
    int holds = 0;
    // Whether its jobs that are left have been told to go.
    bool removing = false;
    // Since when no event of it has been seen, unless one has.
    std::optional<Duration> unheardSince;
  };

  struct News {
    // Set once all its jobs have ended.
    std::optional<Result> result;
    // The cluster has failed, and its other jobs are to be removed.
    bool remove = false;
    bool held = false;
  };

  explicit NodeJobs(const Workflow& workflow) : workflow_(workflow) {}

  Tracked& add(ClusterId cluster, Step step, std::uint32_t jobs);
  // The cluster must be tracked. It is not afterwards if there is a result.
  News apply(const JobEvent& event);

  std::map<ClusterId, Tracked>& clusters() { return clusters_; }
  const std::map<ClusterId, Tracked>& clusters() const { return clusters_; }
  // Without those of SERVICE nodes.
  std::int64_t count(JobStatus status) const { return counts_.at(static_cast<std::size_t>(status)); }

 private:
  void tally(const Tracked& cluster, JobStatus status, std::int64_t change);

  const Workflow& workflow_;
  std::map<ClusterId, Tracked> clusters_;
  std::array<std::int64_t, 6> counts_{};
};

}  // namespace gangway::dag
