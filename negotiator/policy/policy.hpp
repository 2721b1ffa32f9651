// Decides which job runs where (docs/scheduling.md). Deterministic and without I/O: events and the time go
// in, decisions come out. The negotiator's queue and the simulator drive this same code.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/config/pool_config.hpp"
#include "core/model/cluster.hpp"
#include "core/model/node_offer.hpp"
#include "core/model/slot.hpp"

namespace gangway {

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
};

// The job is to be stopped and requeued. Its slots stay taken until Policy::finished().
struct Eviction {
  JobId job;
  Duration grace{};
  std::string reason;
};

struct Decisions {
  // These jobs have left the policy's queue and hold their slots.
  std::vector<Match> matches;
  std::vector<Eviction> evictions;
  // For the decision log: why each match, reservation and eviction happened.
  std::vector<std::string> log;
  // When another pass is due even if nothing happens.
  std::optional<Time> nextPass;
};

class Policy {
 public:
  explicit Policy(const PoolConfig& config);
  ~Policy();

  // A node that is known already keeps its running jobs, whatever it now offers. Throws Error on a bad offer.
  void nodeUp(const NodeOffer& offer, Time now);
  // It gets no new job until it is up again; its running jobs keep their slots.
  void nodeDown(const std::string& node, Time now);

  // Checks a cluster before it is queued, and settles what is fixed at submit (`machine_count = all`, the
  // account to charge). Returns warnings, such as that no node could ever run it. Throws Error to refuse it.
  std::vector<std::string> admit(Cluster& cluster, bool byAdmin, Time now);

  // The jobs wait to run: new, released or requeued.
  void enqueue(const Jobs& jobs, Time now);
  // Those of them that wait no longer do.
  void dequeue(JobRange range);
  // After a restart: this one job was matched before, on nodes that have been given to nodeUp().
  void adopt(const Jobs& job, const Placement& placement, Time started, Time now);
  // Frees a matched job's slots. `completed` says whether it ran to its own end, so that its run time
  // teaches.
  void finished(JobId job, bool completed, Time now);

  Decisions pass(Time now);

  // Machine, State, TotalCpus, Cpus, TotalMemory, Memory and the rest, with what is free now.
  classad::Ad nodeAd(const std::string& node) const;

  // What must survive a restart besides jobs and nodes, as versioned JSON text: standing, factors, drains and
  // learned run times. restore() comes before any other call, and throws Error.
  std::string save(Time now) const;
  void restore(const std::string& saved, Time now);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway
