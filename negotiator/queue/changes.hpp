// What passes between the queue and its store. Every part is immutable, so the store may use it on its
// thread.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/wire/messages.hpp"
#include "negotiator/queue/job_state.hpp"
#include "negotiator/queue/transition_record.hpp"

namespace gangway {

struct NodeRecord {
  NodeOffer offer;
  std::string address;
  // What it offered before its hardware last changed, and when that was.
  std::optional<NodeOffer> earlier;
  Time changed{};
};

// Remembers a submit, so that its repeat queues nothing.
struct Receipt {
  std::string owner;
  std::string token;
  ClusterId cluster{};
  std::uint32_t jobs = 0;
};

struct NewCluster {
  std::shared_ptr<const Cluster> cluster;
  Receipt receipt;
};

struct Counters {
  // Rises with each start of a negotiator.
  std::uint64_t epoch = 0;
  std::uint32_t lastCluster = 0;
  std::uint64_t lastEvent = 0;
  // Events up to this one are in their logs.
  std::uint64_t loggedEvent = 0;
  // The longest lease that a node may still hold.
  Duration lease{};

  bool operator==(const Counters&) const = default;
};

// Small things to remember, by key. They are stored without a version, so each may only gain optional parts.
//   host/NAME                   JSON (server/host_record.hpp)
//   revoked/NAME/ENROLMENT, tokens-void, restored   a time
//   authority                   the SHA-256 of the public key that a leader must have
//   clock                       Unix milliseconds (server/pool_clock.hpp)
//   restores                    their count, a space, and the last cluster of the latest backup restored
//   stopped/JOB                 a time, "forgotten" or "requeued", and the owner
//   let-through/CLUSTER         up to 64 pairs of a job's number and a time (admission_times.hpp)
//   failed-parent/CLUSTER.PROC  how many jobs from that one on have failed (dependencies.hpp)
//   mail/CLUSTER                whether its start and a failure were told; how many succeeded, failed and
//                               were removed; the first failure
//   witnesses/NODE, probe/NODE  JSON
using Facts = std::map<std::string, std::string>;

// A store has this fact from a restore until its nodes are accounted for.
inline constexpr const char* restoredFact = "restored";

// An attempt whose job has begun another. A job's latest attempt is part of its state instead, so a job that
// runs once needs no such record.
struct EarlierAttempt {
  JobId job;
  std::shared_ptr<const Attempt> attempt;
};

// What the pool's nodes have together, from that time on.
struct PoolCapacity {
  Time time{};
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
};

// A job that was in the history, and is queued again.
struct RevivedJob {
  JobId job;
  // Set for the first of a cluster that had left the queue, whose record a standby may no longer have.
  std::shared_ptr<const Cluster> cluster;
};

// One batch, committed whole or not at all.
struct Changes {
  std::vector<NewCluster> clusters;
  // A span is stored under its first job: these replace, and `erased` delete.
  std::vector<Span> spans;
  std::vector<JobId> erased;
  // For the history.
  std::vector<Span> ended;
  // They leave the history before those are added.
  std::vector<RevivedJob> revived;
  // The clusters whose erased spans were only kept on view (KeptJobs), each with the last end among those.
  std::map<ClusterId, Time> dismissed;
  std::vector<NodeRecord> nodes;
  std::vector<std::string> forgottenNodes;
  std::vector<wire::LogEvent> events;
  // For each submit host's agent, the event up to which its own are in their logs. Alone, it is not worth a
  // commit.
  std::map<std::string, std::uint64_t> logged;
  // A fact without a text is deleted.
  std::map<std::string, std::optional<std::string>> facts;
  std::optional<Counters> counters;
  // Policy::save().
  std::optional<std::string> policy;
  // What led to `spans` and `ended`, in order.
  std::vector<Transition> transitions;
  std::vector<EarlierAttempt> attempts;
  // For a restore: the stored transitions are dropped, and the numbers go on from this one.
  std::optional<std::uint64_t> transitionsSkippedTo;
  // When nodes have come, gone or changed, and in a negotiator's first batch.
  std::optional<PoolCapacity> capacity;

  bool empty() const {
    return clusters.empty() && spans.empty() && erased.empty() && ended.empty() && nodes.empty() &&
           forgottenNodes.empty() && events.empty() && facts.empty() && !counters && !policy &&
           transitions.empty() && attempts.empty() && !transitionsSkippedTo;
  }
};

inline constexpr std::size_t keptReceipts = 10'000;

// The sum of all batches, less the history.
struct Stored {
  // In order of their ids.
  std::vector<Span> spans;
  // The latest `keptReceipts`, oldest first.
  std::vector<Receipt> receipts;
  std::vector<NodeRecord> nodes;
  // The events not yet logged, in order.
  std::vector<wire::LogEvent> events;
  Facts facts;
  Counters counters;
  std::optional<std::string> policy;
  std::uint64_t lastTransition = 0;
};

}  // namespace gangway
