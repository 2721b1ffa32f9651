// Keeps the jobs of a DAG's nodes with the DAG's own job (docs/workflows.md): they are held while it is,
// and removed when it is. The DAG's own process cannot see to that, since it is the first to be stopped.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "negotiator/queue/job_table.hpp"

namespace gangway {

class LifeCycle;

// The DAG that has queued the cluster.
std::optional<ClusterId> dagOf(const Cluster& cluster);
bool runsDag(const Cluster& cluster);

class DagNodes {
 public:
  DagNodes(const JobTable& table, LifeCycle& lifeCycle);

  // Call once the table has the change. It changes no job.
  void observe(const Transition& transition);
  // Changes a slice of the nodes' jobs.
  void advance(Time now);
  bool hasWork() const { return !due_.empty(); }

  // The jobs of its nodes that are in the queue, with those of sub-DAGs in place of the sub-DAGs that run.
  // With `stalledOnly`, a sub-DAG that does not wait for held jobs alone stands for itself.
  std::vector<Span> jobsOf(ClusterId dag, bool stalledOnly = false) const;
  // For a DAG that runs, but waits only for jobs that are held after a failure: those jobs.
  std::optional<std::vector<Span>> stalledOn(const Span& dag) const;
  // How many DAGs lie above the cluster.
  int depthOf(const Cluster& cluster) const;

 private:
  enum class Action : std::uint8_t { hold, release, remove };

  void add(const Cluster& node);
  void carryOut(ClusterId node, Action action, Time now);

  const JobTable& table_;
  LifeCycle& lifeCycle_;
  // By DAG, for the nodes that have its owner.
  std::map<ClusterId, std::set<ClusterId>> nodes_;
  std::map<ClusterId, Action> due_;
};

}  // namespace gangway
