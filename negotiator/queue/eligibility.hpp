// Hands waiting jobs to the policy, but for those that are kept back: until their dependencies are met and
// their deferral_time has come, while their
// cluster is at its max_idle or max_materialize, or while the submit host that has their files is away.
//
// The policy is told when each job began to wait, from what is stored. So a job keeps its age however often
// it is handed over: after an edit, a restart, or its submit host's return.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/policy/policy.hpp"
#include "negotiator/queue/admission_times.hpp"
#include "negotiator/queue/alarms.hpp"
#include "negotiator/queue/ineligibility.hpp"
#include "negotiator/queue/transitions.hpp"

namespace gangway {

class Eligibility {
 public:
  Eligibility(const JobTable& table, Policy& policy, const Facts& stored)
      : table_(table), policy_(policy), admissions_(stored) {}

  // The jobs have just got into a state in which they wait.
  void offer(const Span& jobs, Time now);
  // Call for each change of the table, before widen(). `before` is null for jobs that were not in it.
  void changed(const JobState* before, const Span& jobs);
  // Call after any change to the cluster.
  void widen(ClusterId cluster, Time now);

  // Every submit host is away until it is said to be present.
  void setPresent(const std::string& agent, bool present, Time now);
  bool lacksItsHost(const Cluster& cluster) const;

  // The waiting jobs whose deferral_time is to be evaluated now. Each is then given to deferUntil().
  std::vector<Span> takeDeferred(Time now) { return deferred_.takeDue(table_, now); }
  // Lets them through if `due` has come. Their wait begins no earlier.
  void deferUntil(const Span& jobs, Time due, Time now);
  std::optional<Time> nextWake() const { return deferred_.next(); }

  // The jobs that have been let through, and are to run on their submit host rather than go to the policy.
  std::vector<Span> takeLocal() { return std::exchange(local_, {}); }
  bool hasLocal() const { return !local_.empty(); }

  // Why it keeps the job back, or would if the job waited.
  std::vector<Ineligibility> whyKeptBack(const Span& job, Time now) const;
  // When one job that has been let through began to wait.
  Time waitsSince(const Span& job) const;

  void takeChanges(Changes& changes) { admissions_.takeChanges(changes); }
  void checkInvariants() const;

 private:
  // The jobs that have been let through, of a cluster with a limit.
  struct Window {
    // The first job that has not been. It never moves back.
    ProcId frontier = 0;
    std::int64_t queued = 0;
    std::int64_t unplaced = 0;

    void add(const JobState& state, std::int64_t jobs);
  };

  void enqueue(const Span& jobs, Time notBefore, Time now);

  const JobTable& table_;
  Policy& policy_;
  Alarms deferred_;
  std::vector<Span> local_;
  std::set<std::string> presentHosts_;
  std::map<ClusterId, Window> windows_;
  AdmissionTimes admissions_;
};

// `deferral_time = time() + 60` counts from when the job began to wait.
std::optional<Time> deferralOf(const classad::Ad& ad, const JobState& state);

// The hold for a job that could not start within its deferral_window.
std::optional<Hold> missedDeferral(const Span& job, Time now);

}  // namespace gangway
