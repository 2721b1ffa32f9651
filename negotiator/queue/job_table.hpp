// The jobs that have not ended, as spans. Work and memory grow with the spans, not with the jobs in them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "negotiator/queue/changes.hpp"

namespace gangway {

struct JobCounts {
  std::int64_t idle = 0;
  std::int64_t running = 0;
  std::int64_t held = 0;
  std::int64_t removing = 0;

  std::int64_t total() const { return idle + running + held + removing; }
};

class JobTable {
 public:
  struct Entry {
    std::shared_ptr<const Cluster> cluster;
    std::string owner;
    JobCounts counts;

    JobRange all() const { return {cluster->id, 0, cluster->jobs()}; }
  };

  explicit JobTable(const std::vector<Span>& stored);

  // The jobs must be new, or lie within one span. Those that have ended leave the table.
  void set(const Span& jobs);

  // The clusters that have a job here.
  const std::map<ClusterId, Entry>& clusters() const { return clusters_; }
  // Of all clusters together.
  const JobCounts& counts() const { return counts_; }
  std::optional<Span> find(JobId job) const;
  // The span that holds `job`, from there on, or else the next one.
  std::optional<Span> from(JobId job) const;
  // Cut to the range.
  std::vector<Span> within(JobRange range) const;

  // Moves what has changed since the last call into the batch.
  void takeChanges(Changes& changes);

 private:
  void insert(const Span& jobs);
  void count(const Span& jobs, int sign);

  std::map<ClusterId, Entry> clusters_;
  JobCounts counts_;
  std::map<JobId, Span> spans_;
  std::set<JobId> touched_;
  std::vector<Span> ended_;
};

}  // namespace gangway
