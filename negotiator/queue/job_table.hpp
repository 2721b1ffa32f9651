// The jobs that have not ended, as spans. Work and memory grow with the spans, not with the jobs in them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/model/job_counts.hpp"
#include "negotiator/queue/changes.hpp"
#include "negotiator/queue/kept_jobs.hpp"

namespace gangway {

class JobTable {
 public:
  struct Entry {
    std::shared_ptr<const Cluster> cluster;
    std::string owner;
    JobCounts counts;

    JobRange all() const { return {cluster->id, 0, cluster->jobs()}; }
  };

  struct Owned {
    std::int64_t clusters = 0;
    JobCounts counts;
  };

  explicit JobTable(const std::vector<Span>& stored);

  // The jobs must be new, or lie within one span. Those that have ended leave the table.
  void set(const Span& jobs);
  // Call before set() for a job that has ended, and is queued again.
  void revive(JobRange job, const std::shared_ptr<const Cluster>& cluster);

  // The clusters that have a job here.
  const std::map<ClusterId, Entry>& clusters() const { return clusters_; }
  // The users who have a job here.
  const std::map<std::string, Owned>& owners() const { return owners_; }
  // The counts of all clusters together.
  const JobCounts& counts() const { return counts_; }
  std::size_t spans() const { return spans_.size(); }
  std::optional<Span> find(JobId job) const;
  // The span that holds `job`, from there on, or else the next one.
  std::optional<Span> from(JobId job) const;
  // Cut to the range.
  std::vector<Span> within(JobRange range) const;
  // The jobs that hold slots, in order.
  std::vector<Span> placed() const;
  // Those whose attempt has Undelivered outputs.
  const std::set<JobId>& undelivered() const { return undelivered_; }

  // The jobs that have left the table and stay on view. Nothing above counts them.
  const KeptJobs& kept() const { return kept_; }
  std::int64_t dismiss(JobRange range) { return kept_.dismiss(range); }

  // Moves what has changed since the last call into the batch.
  void takeChanges(Changes& changes);
  void checkInvariants() const;

  static std::int64_t JobCounts::* counterOf(JobStatus status);

 private:
  void count(Entry& entry, JobStatus status, std::int64_t change);

  std::map<ClusterId, Entry> clusters_;
  std::map<std::string, Owned> owners_;
  JobCounts counts_;
  std::map<JobId, Span> spans_;
  std::set<JobId> placed_;
  std::set<JobId> undelivered_;
  // The first jobs of the spans that have come, gone or changed; some more than once.
  std::vector<JobId> touched_;
  std::vector<Span> ended_;
  std::vector<RevivedJob> revived_;
  KeptJobs kept_;
};

}  // namespace gangway
