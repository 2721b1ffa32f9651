// What the queue knows of a job besides what was submitted. A state is immutable, and is shared by all jobs
// that got into it together, so 150,000 idle jobs are one state.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/cluster.hpp"
#include "core/model/progress.hpp"
#include "core/model/slot.hpp"
#include "core/wire/sharing.hpp"
#include "negotiator/queue/attempt_usage.hpp"

namespace gangway {

// Outputs that wait on their nodes after the attempt has ended.
struct Undelivered {
  std::vector<std::string> nodes;
  Disposal disposal = Disposal::deliver;
  // Whether the attempt ran to its own end, so that their arrival ends the job.
  bool finished = false;
  // The tries since the first (wire::Start::redelivery).
  std::uint32_t tries = 0;
};

// What lies behind an attempt that goes on in the slots of one that has saved a checkpoint.
struct Stay {
  // That attempt's number, or 0.
  std::uint32_t continues = 0;
  // Summed over the attempts since the match.
  Duration runTime{};
  Duration age{};
};

struct Attempt {
  std::uint32_t number = 0;
  Time matched{};
  Placement placement;
  // The incarnation of each node's keeper when the attempt was placed (wire::Hello).
  std::map<std::string, std::uint64_t> incarnations;
  std::uint64_t nonce = 0;
  // The attempt comes from a backup, and may have ended since.
  bool restored = false;
  // Whether it runs in the job's own directory, on all its nodes. If not, its files are transferred.
  bool inPlace = true;
  wire::Carried carried;
  // wire::Start::mounts, by node. It is not stored, since a start is rarely sent again.
  std::map<std::string, std::map<std::string, std::string>> mounts;
  // While the job is placed with this, its nodes only deliver.
  std::optional<Undelivered> undelivered;

  // What `placement` came to at the start. Its slots are emptied when they are freed early or for a
  // redelivery.
  Grant granted;
  // For an exclusive job: all that its nodes have, if that is more. It is charged for that.
  std::optional<Grant> wholeNodes;
  // When they were freed, if that was before the attempt's end.
  std::optional<Time> freed;
  // Absent until it has ended on all its nodes, and for one that ended in a store of format 2.
  std::optional<AttemptResult> result;
  // The totals of the job's attempts before this one, which the store keeps apart.
  UsageTotals earlier;
  Stay stay;

  // When the job got these slots.
  Time stayBegan() const { return matched - stay.age; }
  // For how long it has had its grant, having used `used`.
  Duration heldFor(const AttemptUsage& used) const;
  // The totals of the job's attempts up to this one, which has used `used`.
  UsageTotals totals(const AttemptUsage& used) const { return earlier.with(granted, heldFor(used), used); }
  UsageTotals totals() const { return totals(result ? result->used : AttemptUsage{}); }
};

struct JobState {
  JobStatus status = JobStatus::idle;
  Time entered{};
  // Lies over the job's ad: edits, reasons, and what attempts left. May be null.
  std::shared_ptr<const classad::Ad> changes;
  // The latest. May be null.
  std::shared_ptr<const Attempt> attempt;
  // Whether that attempt still holds its slots. If the job is not `running` then, it is being stopped.
  bool placed = false;
  // When the wait began that led to the latest attempt. It is kept while the job runs, and after a requeue
  // only if the attempt never got to run, so that such a job loses none of its age.
  std::optional<Time> queued;

  Time waitsSince() const { return queued.value_or(entered); }
  bool waits() const { return status == JobStatus::idle && !placed; }
  bool stopping() const { return placed && status != JobStatus::running; }
  bool ended() const { return !placed && (status == JobStatus::completed || status == JobStatus::removed); }
};

// The reason that was given when the job was held, removed or last requeued, whichever it is now.
std::string whyNotRunning(const JobState& state);
// A string among the changes; or nothing, also if an edit has put an expression there.
std::string changedText(const JobState& state, std::string_view attribute);

// Consecutive jobs in one state.
struct Span {
  std::shared_ptr<const Cluster> cluster;
  JobRange range;
  std::shared_ptr<const JobState> state;

  Span part(ProcId first, std::uint32_t count = 1) const {
    return {cluster, {range.cluster, first, count}, state};
  }
  // A job's whole ad (docs/attributes.md). In a gang, `row` is the part.
  classad::Ad ad(ProcId row) const;
  classad::Ad ad() const { return ad(range.first); }
  // Less a gang's AllRemoteHosts, which grows with its width.
  classad::Ad adWithoutHosts(ProcId row) const;
};

// Adds to the ad of a running job what its attempt has used so far. As in HTCondor, RemoteWallClockTime grows
// only when an attempt ends, since scripts add the present one themselves.
void showLiveUsage(classad::Ad& ad, const Attempt& attempt, const AttemptUsage& used);

// What only the dispatcher knows of a placed job, and nothing stores.
struct LiveFacts {
  // A node of it is away, has it frozen or cannot vouch for it; or its start or end waits for a stalled
  // store.
  bool unconfirmed = false;
  // Absent while its nodes only deliver.
  std::optional<AttemptUsage> usage;

  // Span::ad() with these.
  classad::Ad ad(const Span& jobs, ProcId row) const;
};

// For what was submitted of a job, and again for its changes. A gang's count once for each part. The sum is
// well within a frame, so that every job can be sent to a node.
inline constexpr std::size_t maxJobBytes = std::size_t{32} << 20;

// Whether the jobs' changes stay within that, with `attributes` laid over them.
bool editFits(const Span& jobs, const classad::Ad& attributes);

}  // namespace gangway
