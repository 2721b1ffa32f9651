// Moves jobs from state to state, and keeps the policy, the nodes, the event logs and the jobs' own rules in
// step with each move. Every change of state passes record(), and yields one Transition.
//
//   idle ──► running ──► completed        any of the three ──► removed
//    ▲ ▲────────┘ │
//    └── held ◄───┘
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/queue/eligibility.hpp"
#include "negotiator/queue/event_outbox.hpp"
#include "negotiator/queue/job_rules.hpp"
#include "negotiator/queue/mail_notices.hpp"
#include "negotiator/queue/next_states.hpp"
#include "negotiator/queue/round_robin.hpp"

namespace gangway {

// Every Span given to it is current, and lies within one span of the table.
class LifeCycle {
 public:
  struct Parts {
    JobTable& table;
    Policy& policy;
    Dispatcher& dispatcher;
    EventOutbox& events;
    const NodeTable& nodeTable;
  };

  LifeCycle(Parts parts, Duration killGrace, const Stored& stored);

  // Takes up what an earlier negotiator left in the table.
  void resume(Time now);
  void setGrace(Duration killGrace) { killGrace_ = killGrace; }
  void submit(const std::shared_ptr<const Cluster>& cluster, const std::vector<JobRange>& onHold, Time now);
  // `job` has left the table, and is in the state in which it comes back.
  void resubmit(const Span& job, Time now);
  // The observer is called for each transition as soon as the table has it, and must change no job.
  void observe(std::function<void(const Transition&)> observer) { observer_ = std::move(observer); }
  // The jobs begin to wait for the pool now.
  void meetDependencies(const Span& jobs, Time now);
  std::vector<Span> takeLocal() { return eligibility_.takeLocal(); }

  void hold(const Span& jobs, const Hold& hold, Time now);
  void release(const Span& jobs, const std::string& reason, Time now);
  void remove(const Span& jobs, const std::string& reason, Time now);
  // Stops a running job without a warning, and lets it wait again. One that has exited keeps its end.
  void requeue(const Span& job, const std::string& reason, Time now);
  void edit(const Span& jobs, const classad::Ad& attributes, Time now);
  // Spans that are given the same `attributes` at one time keep sharing their states.
  void edit(const Span& jobs, const std::shared_ptr<const classad::Ad>& attributes, Time now);
  // After a restore: the jobs, which are not placed, have ended as their event log shows.
  void endAsLogged(const Span& jobs, const wire::LogFinding& end, Time now);
  // Adds a line of the job's own to its log.
  void note(const Span& job, const std::string& text, Time now) { parts_.events.addNote(job, text, now); }

  void start(const Span& job, Attempt attempt, Time now);
  // `notice` is as for Dispatcher::stop().
  void evict(const Span& job, const Eviction& eviction, Time now,
             std::optional<Duration> notice = std::nullopt);
  // No process of its attempt is left, and its output waits for the submit host: frees what the slots hold.
  void vacateEarly(const Span& job, Time now);
  void finish(const AttemptEnd& end, Time now);

  // Whether the job is held with outputs of this attempt on its nodes.
  bool awaitsOutputs(AttemptId attempt) const;
  // The jobs that need a host which has gone give back the slots in which they wait for their inputs.
  void setSubmitHostPresent(const std::string& agent, bool present, Time now);

  // Runs `work`, which starts or finishes the job, within its cluster's allowance. If that is too little, the
  // job is held if it runs, and so are those of its cluster that wait.
  void charge(JobId job, Time now, const std::function<void()>& work);
  // Holds its jobs that wait.
  void holdTooCostly(ClusterId cluster, const TooCostly& cost, Time now);

  // Acts on the time limits that are due, and on a slice of the deferrals and periodic expressions.
  void wake(Time now);
  std::optional<Time> nextWake() const;

  // Whether the policy has heard anything since the last call.
  bool takeNews() { return std::exchange(news_, false); }
  const Eligibility& eligibility() const { return eligibility_; }
  void takeChanges(Changes& changes);

 private:
  // The evaluation of some jobs' expressions, which may take several slices.
  struct Review {
    enum class Kind : std::uint8_t { periodic, deferral };

    Kind kind;
    // As they were when it fell due.
    Span jobs;
    ProcId next = 0;
    std::optional<PeriodicNeed> need;
    std::size_t work = 0;
  };

  using Kind = Transition::Kind;

  // The only writer of the table. `before` is null for new jobs, and else the state that the table has.
  void record(const JobState* before, Transition transition);
  // Records the change, and tells the policy, the nodes and the alarms of it. Gives the jobs in their new
  // state.
  Span move(const Span& jobs, Kind kind, JobState next, Time now, std::vector<Exit> rankExits = {});
  Span move(const Span& jobs, Kind kind, std::shared_ptr<const JobState> next, Time now,
            std::vector<Exit> rankExits = {});
  void watch(const Span& jobs, Time now);
  void reviewTimeLimit(const Span& job, Time now);
  void conclude(const Span& job, const Span& after, const AttemptEnd& end, Time now);

  // After an attempt that ran to its own end, and whose outputs have arrived.
  void applyExitRules(const Span& job, const Span& after, const AttemptEnd& end, Time now);

  // In long_runs.cpp. Those that give a bool say whether they have dealt with the job.
  bool continueStay(const Span& job, const AttemptEnd& end, Time now);
  void concludeInterrupted(const Span& job, const Span& after, const AttemptEnd& end, Time now);
  void reachTimeLimit(const Span& job, const Span& after, Time now);
  bool endInsteadOfRerun(const Span& job, const Span& after, const AttemptEnd& end, Time now);

  // In node_failures.cpp. The first says whether it has requeued a job that could not start.
  bool tryElsewhere(const Span& job, const Span& after, const AttemptEnd& end, Time now);
  // `next`, in which the job is to run again, with the node on which it has failed among those to avoid.
  JobState avoidingFailure(const Span& job, const JobState& next, const AttemptEnd& end, Time now);
  bool fitsWithout(const Span& job, const JobState& state, const std::vector<std::string>& nodes, Time now);
  // A DAG retries a node as a new cluster, which is to keep off the same nodes.
  void rememberAvoidance(const Span& ended);
  JobState firstStateOf(const Cluster& cluster, Time now);
  void watchAvoidance(const Span& job, Time now);
  void reviewAvoidance(const Span& job, Time now);

  // In undelivered.cpp. The first says whether it has dealt with the job.
  bool holdUndelivered(const Span& job, const Span& after, const AttemptEnd& end, Time now);
  // Whether a job that leaves its hold in this state is to deliver its outputs, rather than run again.
  bool wantsRedelivery(const JobState& state) const;
  void redeliver(const Span& job, JobState next, Time now);
  void finishRedelivery(const Span& job, const AttemptEnd& end, Time now);
  // Has the nodes delete what waits there, and gives the state without it.
  JobState withoutUndelivered(const Span& job, JobState state);

  // In reviews.cpp. Those that return a job return the first that they have not dealt with.
  void queueReviews(Review::Kind kind, std::vector<Span> due);
  void reviewSlice(Time now);
  ProcId reviewPeriodically(const Span& jobs, Review& review, Time now);
  ProcId reviewDeferrals(const Span& jobs, Time now);
  // As forEachRun(), for one slice and within the cluster's allowance.
  template <class ValueOf, class Use>
  ProcId forRunsInSlice(const Span& jobs, bool byRow, Time now, ValueOf valueOf, Use use);
  // Holds `jobs` too, in whatever state.
  void holdTooCostly(const Span& jobs, const TooCostly& cost, Time now);

  Parts parts_;
  Duration killGrace_;
  Eligibility eligibility_;
  Alarms reviews_;
  RoundRobin<Review> reviewsDue_;
  Time reviewedAt_{};
  Allowances allowances_;
  Alarms timeLimits_;
  Alarms avoidances_;
  std::map<std::string, std::string> avoidedByDagNode_;
  MailNotices mail_;
  NextStates nextStates_;
  std::function<void(const Transition&)> observer_;
  bool news_ = false;
  std::uint64_t lastTransition_;
  // Since the last batch.
  std::vector<Transition> transitions_;
  std::vector<EarlierAttempt> earlierAttempts_;
};

// The earliest of the times that are set.
std::optional<Time> earliest(std::initializer_list<std::optional<Time>> times);

}  // namespace gangway
