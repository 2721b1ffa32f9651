// The jobs that hold slots, and when each is expected to end.
#pragma once

#include <map>
#include <set>

#include "core/model/slot.hpp"
#include "negotiator/policy/profile.hpp"

namespace gangway::policy {

struct RunningJob {
  JobId id;
  // Counts starts.
  std::uint64_t serial = 0;
  std::shared_ptr<const Profile> profile;
  std::vector<Allocation> allocations;
  std::int64_t cpus = 0;
  // What its account is charged for each second.
  double weight = 0;
  Time started;
  Time limit = never;
  // By its limit; without one by the like jobs that ran longer than it has; with neither, after running as
  // long again as it has.
  Time expected;
  Basis basis = Basis::none;
  // If it was let onto reserved nodes on a guess: when they were to be free.
  Time dueOut = never;
  bool evicted = false;
  // Whether it counts towards Account::heldByQuickJobs.
  bool quick = false;
  // Last, since a reservation walks over the members above for thousands of jobs.
  JobFeatures features;
  std::int64_t gpus = 0;

  Account& account() const { return *profile->account; }
};

class Running {
 public:
  using ByEnd = std::map<std::pair<Time, std::uint64_t>, RunningJob*>;
  using BySerial = std::map<std::uint64_t, RunningJob*>;

  // Run times are guessed only with `guesses`. The others must outlive this.
  Running(Pool& pool, Accounts& accounts, bool guesses)
      : pool_(&pool), accounts_(&accounts), guesses_(guesses) {}

  // As in Policy.
  void omitDetails() { detailed_ = false; }
  bool isDetailed() const { return detailed_; }

  // Carves the layout's slots into `placement`.
  RunningJob& start(JobId id, std::shared_ptr<const Profile> profile, const JobFeatures& features,
                    const Layout& layout, Time now, Placement& placement);
  void adopt(const Jobs& adopted, std::shared_ptr<const Profile> profile, const Placement& placement,
             Time started, Time now);
  // Counts the job against its account's share for quick jobs.
  static void countAsQuick(RunningJob& job);
  void finish(JobId id, bool completed, Time now);
  void evict(RunningJob& job);

  // Revises the estimates that have passed, and those whose program has had its first run. Returns when the
  // next one passes.
  Time advance(Time now);
  // From then on, advance() and finish() each revise at most so many. A pool that has just filled with one
  // sweep has tens of thousands to revise at the first end.
  void reviseInSlices(std::size_t jobs) { revisionsInSlice_ = jobs; }
  bool hasRevisionsDue(Time now) const {
    return !taught_.empty() || (!byExpected_.empty() && byExpected_.begin()->first.first <= now);
  }

  std::optional<Prediction> predict(const JobFeatures& features) const;

  const std::map<JobId, RunningJob>& jobs() const { return jobs_; }
  const ByEnd& byExpectedEnd() const { return byExpected_; }

  const BySerial& ofAccount(const Account& account) const;
  // The jobs that have been told to leave.
  const BySerial& evicted() const { return evicted_; }
  std::uint64_t nextSerial() const { return nextSerial_; }

  RunTimes& runTimes() { return runTimes_; }
  const RunTimes& runTimes() const { return runTimes_; }

 private:
  void carve(const Layout& layout, RunningJob& job, Placement& placement) const;
  RunningJob& add(RunningJob job, Time now);
  void estimate(RunningJob& job, Time now);
  void unlist(const RunningJob& job);
  void reviseTaught(Time now);

  Pool* pool_;
  Accounts* accounts_;
  bool guesses_;
  bool detailed_ = true;
  RunTimes runTimes_;
  std::map<JobId, RunningJob> jobs_;
  ByEnd byExpected_;

  std::deque<BySerial> byAccount_;
  BySerial evicted_;
  // The jobs with no limit whose program has no history, by its hash.
  std::map<std::pair<std::uint64_t, std::uint64_t>, RunningJob*> unguessed_;
  // The programs among those that have had a run since, each with the serial of its next job to revise.
  std::map<std::uint64_t, std::uint64_t> taught_;
  std::size_t revisionsInSlice_ = SIZE_MAX;
  std::uint64_t nextSerial_ = 1;
};

}  // namespace gangway::policy
