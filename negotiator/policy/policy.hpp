// Decides which job runs where (docs/scheduling.md). Deterministic and without I/O: events and the time go
// in, decisions come out. The negotiator's queue and the simulator drive this same code.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/config/pool_config.hpp"
#include "core/model/cluster.hpp"
#include "core/model/node_offer.hpp"
#include "core/model/slot.hpp"
#include "negotiator/policy/advance_reservation.hpp"
#include "negotiator/policy/allowances.hpp"
#include "negotiator/policy/node_preference.hpp"
#include "negotiator/policy/prediction.hpp"
#include "negotiator/policy/reports.hpp"

namespace gangway {

namespace policy {
struct Image;
struct State;
}  // namespace policy

// Jobs that are alike but for their cluster's columns.
struct Jobs {
  std::shared_ptr<const Cluster> cluster;
  JobRange range;
  // Lies over each job's ad, and over each part of a gang: edits, and what earlier attempts left
  // (NumJobStarts, MemoryUsage). May be null.
  std::shared_ptr<const classad::Ad> changes;
};

struct Match {
  JobId job;
  Placement placement;
  // The prediction of its run time.
  std::optional<Prediction> prediction;
};

// The job is to be stopped and requeued. Its slots stay taken until Policy::finished().
struct Eviction {
  JobId job;
  Duration grace{};
  std::string reason;
};

// A cluster whose waiting jobs are to be held: some of them cannot be read or matched within its allowance.
struct CostlyCluster {
  ClusterId cluster{};
  TooCostly cost;
};

struct Decisions {
  // These jobs have left the policy's queue and hold their slots.
  std::vector<Match> matches;
  // Evictions follow the matches, and may be of the same jobs.
  std::vector<Eviction> evictions;
  std::vector<CostlyCluster> tooCostly;
  // For the decision log: why each match, reservation and eviction happened.
  std::vector<std::string> log;
  // When another pass is due even if nothing happens.
  std::optional<Time> nextPass;
};

class Policy {
 public:
  // Once one user's expressions have taken `sliceWork` (classad::WorkMeter), the rest of that user's jobs are
  // left to a later pass, which is asked for at once.
  explicit Policy(const PoolConfig& config, std::size_t sliceWork = SIZE_MAX);
  // With the image's settings, standing and nodes, and as yet no jobs. It reads each job as it is given.
  Policy(const policy::Image& image, std::size_t sliceWork, Time now);
  ~Policy();

  // For a replay, which needs only to know when each job starts: matches have no placement and the log no
  // lines, so a job costs nothing for each of its slots. The decisions are the same, unless nodes have GPUs.
  void omitDetails();

  // Null if more than `mostWaitingRanges` runs of like jobs wait.
  std::shared_ptr<const policy::Image> image(std::size_t mostWaitingRanges, Time now) const;

  // A node that is known already keeps its running jobs, whatever it now offers. Throws Error on a bad offer.
  void nodeUp(const NodeOffer& offer, Time now);
  // The node gets no new job until it is up again; its running jobs keep their slots.
  void nodeDown(const std::string& node, Time now);
  // A node that is unhealthy, by its own word, gets no new job. An empty `unhealthyReason` ends that. Returns
  // whether anything changed.
  bool setUnhealthyReason(const std::string& node, const std::string& unhealthyReason, Time now);

  // Checks a cluster before it is queued, and settles what is fixed at submit (`machine_count = all`, the
  // account to charge, the queue and its defaults). Returns warnings, such as that no node could ever run it.
  // Throws Error to refuse it.
  std::vector<std::string> admit(Cluster& cluster, bool byAdmin, Time now);

  // The jobs wait to run: new, released or requeued. `since` is for those that began to wait earlier.
  void enqueue(const Jobs& jobs, Time now, std::optional<Time> since = std::nullopt);
  // Takes the waiting jobs of the range out of the backlog.
  void dequeue(JobRange range);
  // After a restart: this one job was matched before, on nodes that have been given to nodeUp().
  void adopt(const Jobs& job, const Placement& placement, Time started, Time now);
  // Frees a matched job's slots. `completed` says whether it ran to its own end, so that its run time
  // teaches.
  void finished(JobId job, bool completed, Time now);
  // Frees the slots of a job that was matched and has not started, and lets it wait as it has since `since`.
  void unmatch(const Jobs& job, Time since, Time now);

  // Holds for the cluster's jobs that wait, now or later, until it is replaced by an empty one.
  void steer(ClusterId cluster, const NodePreference& nodePreference, Time now);
  // Both disregard any steering. Whether those of `nodes` that are in service could hold the job, were they
  // idle; and whether any one node of the pool could.
  bool fitsOn(const Jobs& job, const std::set<std::string>& nodes, Time now);
  bool fitsOneNode(const Jobs& job, Time now);
  // Whether the nodes in service other than these could hold the job, were they idle.
  bool fitsWithout(const Jobs& job, const std::set<std::string>& nodes, Time now);
  // Keeps the cluster's jobs off these nodes, in place of any before.
  void ban(ClusterId cluster, const std::set<std::string>& nodes, Time now);

  struct Placed {
    Jobs job;
    Placement placement;
    Time started;
  };
  const PoolConfig& config() const;
  // Goes on under other settings. It is given again every node that is to stay, and every matched job. If it
  // throws, nothing has changed.
  void reconfigure(const PoolConfig& config, const std::vector<const NodeOffer*>& offers,
                   const std::vector<Placed>& placed, Time now);

  // While no job waits with a reservation, as when an idle pool fills, a pass ends once it has given out
  // `enoughSlots`, and asks for the next one at once.
  Decisions pass(Time now, std::size_t enoughSlots = SIZE_MAX);

  // Machine, State, TotalCpus, Cpus, TotalMemory, Memory and the rest, with what is free now.
  classad::Ad nodeAd(const std::string& node) const;

  // Nothing if the node is reserved neither for a job nor, at present, by an admin.
  std::optional<UnreservedRoom> unreservedRoom(const std::string& node) const;

  // Nothing if the job does not wait. It tells of the last pass.
  std::optional<Explanation> explain(JobId job, Time now) const;
  // The reservations of the last pass, in the order in which they were made.
  std::vector<Reservation> reservations() const;
  // All the jobs that wait, in order. It looks at each run of them.
  std::vector<JobRange> waiting() const;
  // The expected ends of running jobs, the soonest first.
  std::vector<ExpectedEnd> expectedEnds(std::size_t limit) const;
  // The job must be matched.
  ExpectedEnd expectedEnd(JobId job) const;

  struct Holding {
    std::int64_t cpus = 0;
    std::int64_t gpus = 0;
    MiB memory;
  };
  // What a matched job keeps from others, which for an exclusive one is all of its nodes.
  Holding heldBy(JobId job) const;
  // What all nodes have together.
  Holding capacity() const;

  // The best priority first.
  std::vector<Standing> standings(Time now) const;
  // Without a factor, the user returns to the configured one.
  void setFactor(const std::string& user, std::optional<double> factor, Time now);
  // Forgets the user's past usage. False if there is no such user.
  bool resetUsage(const std::string& user, Time now);

  // No waiting job of a barred user starts. Without a reason, the bar is lifted.
  void setBar(const std::string& user, std::optional<std::string> reason);
  // Each barred user, with the reason.
  const std::map<std::string, std::string>& bars() const;

  // Replaces one of the same name.
  void addAdvanceReservation(const AdvanceReservation& reservation, Time now);
  // False if there is none of that name.
  bool removeAdvanceReservation(const std::string& name, Time now);
  // By name.
  std::vector<AdvanceReservation> advanceReservations() const;
  // The running jobs that are not sure to have left its nodes when its next period begins.
  std::vector<JobId> jobsInTheWayOf(const std::string& reservation) const;

  bool hasNode(const std::string& node) const;
  std::vector<std::string> nodeNames() const;
  std::set<std::string> nodesWithJobs() const;
  // Adds to the node's drains.
  void drain(const std::string& node, const Drain& drain, Time now);
  // Ends its drains, but for those to `keep`. False if that ends none.
  bool resume(const std::string& node, Time now, std::vector<Drain> keep = {});
  // Present and future ones, by node and then by start.
  const std::map<std::string, std::vector<Drain>>& drains() const;
  std::vector<Drain> drainsOf(const std::string& node) const;

  // What must survive a restart besides jobs and nodes, as versioned JSON text: standing, factors, bars,
  // drains, advance reservations and learned run times. restore() comes before any other call, and throws
  // Error.
  std::string save(Time now) const;
  void restore(const std::string& saved, Time now);

 private:
  std::unique_ptr<policy::State> state_;
};

}  // namespace gangway
