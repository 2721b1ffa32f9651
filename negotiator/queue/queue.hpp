// The negotiator's brain. Deterministic and without I/O: requests, agents' messages and the time go in; a
// batch to store, and orders to send once it is stored, come out. The time must never go back.
//
// A call that refuses its input throws Error, and has then changed nothing. Any other failure is a bug, and
// ends the process (core/os/invariant.hpp), so a half-made change is never stored.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/config/pool_config.hpp"
#include "core/os/invariant.hpp"
#include "negotiator/queue/attempt_numbers.hpp"
#include "negotiator/queue/audit.hpp"
#include "negotiator/queue/bad_nodes.hpp"
#include "negotiator/queue/dependencies.hpp"
#include "negotiator/queue/intake.hpp"
#include "negotiator/queue/job_change.hpp"
#include "negotiator/queue/life_cycle.hpp"
#include "negotiator/queue/local_starts.hpp"
#include "negotiator/queue/restore_barrier.hpp"
#include "negotiator/queue/restore_recovery.hpp"
#include "negotiator/queue/sharing.hpp"

namespace gangway {

struct Submitted {
  ClusterId cluster{};
  std::uint32_t jobs = 0;
  std::vector<std::string> warnings;
};

// The user is at the pool's limit of jobs in the queue.
class TooManyJobs : public Error {
 public:
  using Error::Error;
};

// An admin has barred the user.
class UserBarred : public Error {
 public:
  using Error::Error;
};

struct Effects {
  Changes changes;
  // To be sent in this order, and only after `changes` and all earlier ones are stored.
  std::vector<AgentOrder> orders;
  std::vector<std::string> decisions;
};

class Queue {
 public:
  // Throws Error if the stored policy state cannot be read.
  Queue(const PoolConfig& config, const Stored& stored, Time now);

  // ---- Users ----
  ClusterId reserveId(const Caller& caller) { return intake_.reserve(caller.user); }
  // A repeat with the same token, unless that is empty, queues nothing. Throws Error.
  Submitted submit(Cluster cluster, const Caller& caller, const std::string& token, Time now);
  bool hasReceipt(const Caller& caller, const std::string& token) const {
    return intake_.receipt(caller.user, token) != nullptr;
  }
  // What submit() does first: refuses the cluster of a user who is barred, or has too many jobs. The rules
  // of queues and groups are Policy::admit()'s.
  void applySiteRules(Cluster& cluster, const Caller& caller) const;
  // Changes the jobs, or gives JobChange::objection(). They must be as jobs() has them now.
  std::optional<std::string> change(const Span& jobs, const JobChange& change, Time now);
  // Queues one job of the history again, with the edit, or gives the objection.
  std::optional<std::string> retry(Span ended, const std::optional<JobChange>& edit, const Caller& caller,
                                   Time now);
  Dependencies& dependencies() { return dependencies_; }
  // Takes those of the jobs that are kept on view off it, and gives how many.
  std::int64_t dismiss(JobRange range) { return table_.dismiss(range); }
  // For tests: it is behind the rules.
  LifeCycle& lifeCycle() { return lifeCycle_; }
  // For a change to the policy itself, such as a drain: it is stored with the next batch, and a pass follows.
  Policy& changePolicy();
  // Takes up all settings but the job lease. Running jobs keep their slots, and waiting ones their places.
  void reconfigure(const PoolConfig& config, Time now);
  // While paused, no job is matched.
  void pauseStarts(bool paused);
  Audit& audit() { return audit_; }

  // ---- Agents ----
  // Replaces any earlier link of that name. Throws Error to refuse the agent. A link must have its number,
  // and a higher one than all before it, by the time that the agent sends Hello on it.
  void join(const wire::Hello& hello, LinkId link, Time now);
  void renew(const std::string& node, Time now) { nodeTable_.renew(node, now); }
  void report(const std::string& node, const Progress& progress, Time now);
  void leaving(const std::string& node, Time now);
  // The attempt has no process left on the node, and its output waits for the submit host.
  void delivering(const std::string& node, AttemptId attempt, Time now);
  void logged(const std::string& agent, std::uint64_t event) { events_.acknowledge(agent, event); }
  // A submit host learns only of its own jobs.
  void answer(const std::string& agent, const wire::PlacementQuery& query);
  void answer(const std::string& agent, const wire::QueueQuery& query);
  void hear(const std::string& agent, wire::Seen seen, Time now) {
    mustNotThrow([&] { sharing_.hear(agent, std::move(seen), now); });
  }
  void hear(const std::string& agent, const wire::LogAnswer& answer, Time now) {
    mustNotThrow([&] { recovery_.hear(agent, answer, now); });
  }
  void hear(const std::string& node, const wire::OwnerAnswer& answer, Time now) {
    mustNotThrow([&] { recovery_.hear(node, answer, now); });
  }
  // A running job's request, which `node` has passed on. Send the answer once the change is stored.
  wire::Answer answer(const std::string& node, const wire::JobRequest& request, Time now);
  // False if the node is not connected.
  bool tellNode(const std::string& node, wire::ToAgent message);
  SubmitHosts& submitHosts() { return hosts_; }
  void health(const std::string& node, const std::string& unhealthyReason, Time now);
  // An admin says that it is well again. False if it was not unhealthy.
  bool clearUnhealthyReason(const std::string& node, Time now);
  void disconnect(const std::string& agent, Time now);
  // The node is forgotten once its lease has run out and its jobs are dealt with, unless it joins again
  // first.
  // A submit host's own jobs are given up at once.
  void retire(const std::string& node) {
    nodeTable_.nodes().contains(node) ? nodeTable_.retire(node) : dispatcher_.lose(node);
  }

  // ---- Time ----
  // Does what is due, and matches jobs if anything has changed. Call it after any of the above, and at
  // nextWake().
  void advance(Time now);
  std::optional<Time> nextWake() const;
  // The links whose agent has been silent for too long. They count as closed already.
  std::vector<LinkId> takeSilentLinks() { return std::exchange(silent_, {}); }

  // The Welcomes that need wait for no commit, so that agents can join while the store stalls. Like the echo
  // of a Renewal, they grant a lease: send them only if no other negotiator can have taken over yet. Those
  // that are not taken here go with takeEffects().
  //
  // They do wait for the first commit, which has the epoch and the lease's length. But a negotiator that is
  // `alone` with its store fences no other by its epoch, and waits only if the lease has been lengthened.
  //
  // The questions about jobs' directories go the same way, since they depend on nothing that is stored.
  std::vector<AgentOrder> takeWelcomes(bool alone);
  // Call it whenever the store is free after advance(), and at nextSave().
  Effects takeEffects(Time now);
  // While it does, the order to start or to end a job may be waiting for it, and the job is marked so.
  void storeStalls(bool stalls) { storeStalls_ = stalls; }
  std::optional<Time> nextSave() const;

  // ---- Reading ----
  const JobTable& jobs() const { return table_; }
  const NodeTable& nodeTable() const { return nodeTable_; }
  const SubmitHosts& submitHosts() const { return hosts_; }
  const EventOutbox& events() const { return events_; }
  const DagNodes& dagNodes() const { return dagNodes_; }
  const Sharing& sharing() const { return sharing_; }
  const Policy& policy() const { return policy_; }
  const Audit& audit() const { return audit_; }
  const StoppedJobs& stoppedByRestore() const { return recovery_.stopped(); }
  const Counters& counters() const { return counters_; }
  // The job, if that attempt of it has slots on the node.
  std::optional<Span> runningOn(const std::string& node, AttemptId attempt) const;
  // By node, the held jobs whose outputs wait there for a release.
  std::map<std::string, std::vector<JobId>> undeliveredOutputs() const;
  // Those whose loss would cost work: a job has slots there, or outputs that have not been delivered.
  std::set<std::string> occupiedNodes() const;
  // As listings show a node, with its Status. `occupied` is as occupiedNodes() has it.
  classad::Ad nodeAd(const std::string& node, bool occupied) const;
  std::vector<classad::Ad> nodeAds() const;
  // The jobs must be as jobs() has them now.
  LiveFacts liveFacts(const Span& jobs, Time now) const;
  classad::Ad jobAd(const Span& job, Time now) const { return liveFacts(job, now).ad(job, job.range.first); }
  // Every reason why a job that is idle or held is not among those that the policy considers.
  std::vector<Ineligibility> whyKeptBack(const Span& job, Time now) const;
  // Compares the table, the policy and the dispatcher. It looks at every span.
  void checkInvariants(Time now) const;

 private:
  void welcome(const wire::Hello& hello, LinkId link, Time now);
  // Gives the answer's text. Throws Error.
  std::string carryOut(const std::string& node, const wire::JobRequest& request, Time now);
  // In gang_watch.cpp. Call it before the dispatcher hears the same report, which may end the attempt.
  void hearFindings(const std::string& node, const Progress& progress, Time now);
  void doWhatIsDue(Time now);
  Effects gatherEffects(Time now);
  void joinSubmitHost(const wire::Hello& hello, LinkId link, Time now);
  void pass(Time now);
  void start(Sharing::Ready ready, Time now);
  void finishEnded(Time now);
  void evictForDrains(Time now);
  // In workflows.cpp.
  void followTransitions();
  void advanceWorkflows(Time now);
  bool workflowsHaveWork() const;
  void forgetRetiredNodes(Time now);
  void rebuildPolicy(const PoolConfig& config, Time now);

  Counters counters_;
  Counters storedCounters_;
  AttemptNumbers attemptNumbers_;
  // Beyond what a successor would wait out, were it to load the store as this queue did.
  bool leaseLengthened_;
  std::vector<AgentOrder> welcomes_;
  // Each call of takeEffects() shows that the batch before is stored, and the first has the epoch.
  std::uint64_t batches_ = 0;
  std::vector<AgentOrder> orders_;
  std::vector<LinkId> silent_;
  // The last on which each agent has joined.
  std::map<std::string, LinkId> newestLinks_;
  std::vector<std::string> decisions_;

  Policy policy_;
  JobTable table_;
  NodeTable nodeTable_;
  Intake intake_;
  SubmitHosts hosts_;
  EventOutbox events_;
  Dispatcher dispatcher_;
  LifeCycle lifeCycle_;
  Dependencies dependencies_;
  DagNodes dagNodes_{table_, lifeCycle_};
  LocalStarts localStarts_{table_, dagNodes_, lifeCycle_.eligibility()};
  Sharing sharing_;
  Audit audit_;
  BadNodes badNodes_;
  RestoreRecovery recovery_;

  // By owner, what the starts of very large jobs have taken of this advance(). Past a slice, that owner's
  // further matches are undone, and made again by the next pass.
  std::map<std::string, std::size_t> largeStartWork_;
  // Only after a restore.
  std::optional<RestoreBarrier> restoreBarrier_;
  bool startsPaused_ = false;
  bool storeStalls_ = false;
  Time advancedAt_{};
  std::optional<Time> nextPass_;
  std::optional<Time> nextPolicySave_;
  std::optional<Time> nextDrainReview_ = Time{};
  // As of the last review.
  bool anyDrainDeadline_ = false;
  std::size_t policyBytes_ = 0;
};

}  // namespace gangway
