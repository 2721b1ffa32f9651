// The negotiator's side of running an attempt: it orders the nodes, gathers their reports, and judges it.
// A gang is prepared on all its nodes before it starts on any. Once no process is left on any, the verdict is
// final, and the nodes are told what to do with the outputs. The attempt ends when all have done that.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "negotiator/queue/long_run_verdict.hpp"
#include "negotiator/queue/node_table.hpp"
#include "negotiator/queue/shared_streams.hpp"
#include "negotiator/queue/verdict.hpp"

namespace gangway {

class GangOrders;

struct AttemptEnd {
  JobId job;
  Verdict verdict;
  Reports reports;
  Disposal disposal = Disposal::deliver;
};

// Summed over the nodes.
Usage usageOf(const Reports& reports);
// What the attempt has used by `now`. A node's processes are taken to run on from its last report.
AttemptUsage attemptUsageOf(const Reports& reports, Time matched, Time now);

// What an attempt's time limits count from. The nodes say how long it has really run, so these move on by the
// time for which it was frozen, and are the same for a negotiator that has just started.
struct Beginnings {
  Time given;
  // The present, while some node has yet to start its processes.
  Time running;
};

class Dispatcher {
 public:
  struct Setting {
    std::uint64_t epoch = 0;
    // For the rest of a gang that has ended.
    Duration grace{};
    std::function<classad::Ad(const std::string& node)> nodeAd;
    // Whether the job is held with outputs of this attempt on its nodes.
    std::function<bool(AttemptId)> awaitsOutputs;
    WatchTerms watch;
    // A submit host stands in for the node of a job that runs there. It has no lease, since no other host
    // could run the job.
    std::function<std::optional<LinkId>(const std::string& agent)> submitHostLink;
  };

  // Appends to `orders`.
  Dispatcher(const NodeTable& nodeTable, std::vector<AgentOrder>& orders, Setting setting);

  // `job` is placed. adopt() is for an attempt that an earlier negotiator started.
  void start(const Span& job);
  void adopt(const Span& job);
  // `job` is in the state that it is stopped for. It gets its own signal for that, and its own time to stop
  // instead of `poolGrace`. One that is to wait again is warned first, if it has asked for that: by `notice`,
  // or else by its own warning time.
  void stop(const Span& job, Duration poolGrace, std::optional<Duration> notice = std::nullopt);
  // The job is ending already. If that is for a checkpoint, it does not go on in its slots.
  void endStay(JobId job, const std::string& reason) { runs_.at(job).stayEndsFor = reason; }
  // The job has been edited.
  void recount(const Span& job);
  // Deletes what an attempt that has ended left undelivered.
  void discard(AttemptId attempt, const std::vector<std::string>& nodes);
  void setGrace(Duration grace) { setting_.grace = grace; }
  void setWatch(WatchTerms terms) { setting_.watch = terms; }
  // False once the findings of the job's attempt have changed too often to be recorded. In gang_watch.cpp.
  bool countFindingChange(JobId job);

  // Settles every difference between what the node has and what it should have.
  void reconcile(const wire::Hello& hello, Time now);
  void report(const std::string& node, const Progress& progress, Time now);
  void lose(const std::string& node);
  // Gives up the node table's overdue nodes, but only in the attempts that are being stopped anyway.
  void loseOverdueOfStopped();
  // While paused, no attempt is thawed: the store may not know of its successor.
  void pauseThaws(bool paused);

  // True once, when this leaves no node with a process of the attempt.
  bool delivering(const std::string& node, AttemptId attempt);

  // What the node was told to start, less the environment; nothing unless the attempt is placed on it.
  std::optional<wire::Start> describe(AttemptId attempt, const std::string& node) const;

  // These attempts' Forget orders are given already: store these ends before sending them.
  std::vector<AttemptEnd> takeEnded();

  // The attempts that were placed on the node, and are not known to be over there.
  std::set<AttemptId> liveOn(const std::string& node) const;
  // Whether any attempt that has not ended on all its nodes was placed on this one. It looks at them all.
  bool involves(const std::string& node) const;
  // The nodes of which that is true.
  std::set<std::string> involvedNodes() const;
  // Whether all nodes of a placed job are connected, and none has it frozen.
  bool confirmed(JobId job) const;
  // False if a node has said that its keeper is silent, or has long said nothing of its start order. Either
  // node may still renew its lease.
  bool vouchedFor(JobId job, Time now) const;
  // Whether its processes have ended, or are being stopped. No limit and no expression applies any more.
  bool decided(JobId job) const { return runs_.at(job).verdict || runs_.at(job).stop; }
  // Whether its processes have started on all its nodes.
  bool started(JobId job) const { return runs_.at(job).started; }
  Beginnings beginnings(JobId job, Time now) const;
  // So far. Nothing while its nodes only deliver.
  std::optional<AttemptUsage> usage(JobId job, Time now) const;

  // Whether it knows that attempt, and how many it knows.
  bool tracks(AttemptId attempt) const;
  std::size_t attempts() const { return runs_.size(); }
  void checkInvariants() const;

 private:
  struct Run {
    AttemptId id;
    // As it was matched.
    Span job;
    EndRule rule;
    Reports reports;
    // As of the last review or report.
    PhaseCounts phaseCounts;
    bool released = false;
    // Set once the nodes are told to stop.
    std::optional<wire::Stop> stop;
    Countdown countdown;
    // The nodes may have another.
    bool recounted = false;
    LongRunRule longRun;
    std::string stayEndsFor;
    bool started = false;
    // Set once no process is left on any node.
    std::optional<Verdict> verdict;
    Disposal disposal = Disposal::deliver;
    // As in wire::Start.
    std::uint32_t redelivery = 0;
    bool sharesOutput = false;
    bool sharesError = false;
    // The nodes that only wait for the submit host.
    std::set<std::string> delivering;
    bool vacated = false;
    std::uint32_t findingChanges = 0;
    // Whether any node has reported it frozen.
    bool wasFrozen = false;
    // Null for a single job, and until an order is needed.
    mutable std::shared_ptr<const GangOrders> gangOrders;
  };

  Run& track(const Span& job);
  // What both the node and its submit host are told.
  wire::Start startOn(const Run& run, const std::string& node) const;
  void sendStart(const Run& run, const std::string& node);
  void sendStops(Run& run, const wire::Stop& stop);
  void answerFrozen(Run& run);
  // Reviews the run if the change in one node's report can matter. May erase the run.
  void reviewChange(Run& run, const NodeReport& before, const NodeReport& after);
  // May erase the run.
  void review(Run& run);
  // May erase the run.
  void settle(Run& run);
  std::optional<LinkId> linkOf(const std::string& node) const;
  void order(const std::string& node, wire::ToAgent message);

  const NodeTable& nodeTable_;
  std::vector<AgentOrder>& orders_;
  Setting setting_;
  std::map<JobId, Run> runs_;
  std::map<std::string, std::set<JobId>> jobsOn_;
  std::vector<AttemptEnd> ended_;
  bool thawsPaused_ = false;
  SharedStreams sharedStreams_;
};

}  // namespace gangway
