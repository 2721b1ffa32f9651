// The waiting jobs whose ads have yet to be read into the backlog. Most jobs are read as they come. But a
// million rows that each compute their request take seconds, so an owner who has had a slice of work since
// the last pass leaves the rest here, and each pass reads one more slice, taking owners and their clusters in
// turn.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/policy/backlog.hpp"
#include "negotiator/policy/job_reader.hpp"

namespace gangway::policy {

class UnreadJobs {
 public:
  // The first two must outlive it.
  UnreadJobs(JobReader& reader, Backlog& backlog, std::size_t sliceWork)
      : reader_(&reader), backlog_(&backlog), sliceWork_(sliceWork) {}

  // None of the jobs may be waiting already.
  void add(const WaitingRange& waitingRange, Time now);
  void remove(JobRange range);
  std::vector<WaitingRange> takeAll();
  // The waiting jobs of the cluster, or all, would now be read otherwise. Those of a cluster that is in very
  // many ranges leave the backlog in slices, and their user's jobs wait for that.
  void readAgain(ClusterId cluster, Time now);
  void readAllAgain(Time now);
  // So would the jobs that are added from now on.
  void forgetReadings() { readings_.clear(); }
  bool empty() const { return owners_.empty() && outdated_.empty(); }
  template <class Visit>
  void forEachWaitingRange(Visit visit) const {
    for (const auto& [name, owner] : owners_) {
      for (const auto& [last, task] : owner.tasks) visit(task.waitingRange);
    }
  }

  void readSlice(Time now);
  // Whether, after the last slice, the user had unread jobs that may have a higher priority than those read,
  // or jobs that are yet to be read again.
  bool mayOutrank(const std::string& user) const { return outranking_.contains(user); }

 private:
  struct Task {
    WaitingRange waitingRange;
    // Null until the first row is read.
    std::shared_ptr<JobReader::Reading> reading;
    bool hasPriority = false;
  };
  struct Owner {
    // By their last jobs.
    std::map<JobId, Task> tasks;
    ClusterId served{};
    std::size_t tasksWithPriority = 0;
  };

  // Returns whether nothing is left of the task.
  bool read(Task& task, std::size_t work, Time now);
  void takeBack(JobId from, std::size_t most, Time now);
  std::shared_ptr<JobReader::Reading> readingOf(const Jobs& jobs, Time now);

  JobReader* reader_;
  Backlog* backlog_;
  std::size_t sliceWork_;
  std::map<std::string, Owner> owners_;
  // For each such cluster, the first job that the backlog still has as it was read before.
  std::map<ClusterId, ProcId> outdated_;
  std::string served_;
  // Since the last slice.
  std::map<std::string, std::size_t> workByOwner_;
  std::set<std::string> outranking_;
  // Some of those since the last slice, so that the many ranges of one cluster in one state are read once.
  std::map<std::pair<const Cluster*, const classad::Ad*>, std::shared_ptr<JobReader::Reading>> readings_;
};

}  // namespace gangway::policy
