// When the jobs of clusters with max_idle or max_materialize were let through, which is when they began to
// wait. Were their age counted from the submit, a long sweep would be overdue for good. The times are kept
// beside the jobs' states, so that letting a job through splits no span.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "negotiator/queue/changes.hpp"

namespace gangway {

class AdmissionTimes {
 public:
  explicit AdmissionTimes(const Facts& stored);

  // The cluster's jobs from `first` on are let through no earlier than now.
  void mark(JobId first, Time now);
  void forget(ClusterId cluster);
  // The range in pieces, each with its time. That is Time{} for jobs that were never kept back.
  std::vector<std::pair<JobRange, Time>> of(JobRange range) const;

  void takeChanges(Changes& changes);

 private:
  // Each time holds up to the next mark.
  std::map<ClusterId, std::map<ProcId, Time>> marks_;
  std::set<ClusterId> touched_;
};

}  // namespace gangway
