// Lets jobs start when those that they wait for have ended as they ask (docs/workflows.md).
//
// A job with the attribute Dependencies is kept from the policy until it has DependenciesMet, which is set
// here, once, by an edit. How a parent's job stands follows from two things: whether the table has it, and
// whether it is among the parent's failures. A job that is in neither has succeeded. The failures are stored
// as facts, in the batch that stores the end, for as long as a job that names the parent is in the queue.
// Those from before the first such job are in the history, which the queue cannot read:
//
//   watch(12)                      from now on, cluster 12's failures are noted
//   (the history is read)
//   learn(failures)                the earlier ones
//   submit(a job after 12)
//   unwatch(12)                    the job keeps the record alive from here
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/model/dependency.hpp"
#include "negotiator/queue/ineligibility.hpp"
#include "negotiator/queue/job_table.hpp"
#include "negotiator/queue/proc_set.hpp"

namespace gangway {

class LifeCycle;

// Throws Error.
std::vector<Dependency> dependenciesOf(const Cluster& cluster);
// Whether the jobs have dependencies that are not met yet.
bool awaitsParents(const Span& jobs);

class Dependencies {
 public:
  Dependencies(const JobTable& table, LifeCycle& lifeCycle, const Facts& stored);

  void watch(ClusterId parent);
  void learn(const std::vector<JobRange>& failures);
  void unwatch(ClusterId parent);

  // Call once the table has the change. It changes no job.
  void observe(const Transition& transition);
  // Lets through, holds or releases a slice of the jobs whose parents have changed.
  void advance(Time now);
  bool hasWork() const { return !due_.empty(); }

  std::optional<Ineligibility> whyKeptBack(const Span& job) const;
  void takeChanges(Changes& changes);

 private:
  // What a dependency on some jobs depends on.
  struct Standing {
    bool ended = false;
    bool started = false;
    std::optional<ProcId> firstFailed;
    std::optional<ProcId> firstStuck;

    bool operator==(const Standing&) const = default;
  };

  struct Parent {
    // The jobs that have ended without success.
    ProcSet failed;
    // The jobs that are held until someone mends a failure.
    ProcSet stuck;
    // No job before this one is yet to start.
    mutable ProcId startedUpTo = 0;
    // The whole cluster's, as its children last heard it.
    Standing told;
    // The clusters that wait for all of it, for their counterparts, and for single jobs.
    std::set<ClusterId> ofAll;
    std::set<ClusterId> ofEach;
    std::set<std::pair<ProcId, ClusterId>> ofOne;
    int watchers = 0;
  };

  struct Finding {
    // In the order in which one overrules another.
    enum class Kind : std::uint8_t { met, waits, blocked };

    Kind kind = Kind::met;
    // A clause about the child.
    std::string text;
  };

  Parent& parentOf(ClusterId id);
  void link(const Cluster& child);
  void unlink(ClusterId child);
  void dropIfUnused(ClusterId parent);
  void setFailed(Parent& parent, JobRange jobs, bool failed);
  void observeParent(Parent& parent, const Span& jobs);
  void tellChildren(Parent& parent, JobRange changed);
  // Gives the work that it took.
  std::size_t review(JobRange range, Time now);
  void act(const Span& jobs, const Finding& finding, Time now);

  // In dependency_findings.cpp.
  Standing standingOf(const Parent& parent, JobRange jobs) const;
  Finding findFor(const Dependency& dependency) const;
  // For the first of `children`, which is cut to those for which the same holds.
  Finding findForCounterparts(ClusterId parent, JobRange& children) const;
  Finding find(JobRange& children) const;
  std::string whyStuck(JobId job) const;

  const JobTable& table_;
  LifeCycle& lifeCycle_;
  std::map<ClusterId, Parent> parents_;
  std::map<ClusterId, std::vector<Dependency>> children_;
  // The children to look at again.
  std::set<JobRange> due_;
  // The first jobs of the ranges of failures whose facts are to be written or erased.
  std::set<JobId> touched_;
};

}  // namespace gangway
