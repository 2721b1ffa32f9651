// The waiting jobs, kept as ranges. Jobs with one profile form a bucket, of which only the first job is ever
// tried, and an account's buckets form its queue, but for those that are set aside or parked.
//
// A job's age counts from its submit, its release or the end of its last run; or from when its deferral_time,
// its dependencies, max_idle or max_materialize let it through. An edit or a restart does not reset it.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "negotiator/policy/policy.hpp"
#include "negotiator/policy/profile.hpp"
#include "negotiator/policy/shortlist.hpp"

namespace gangway::policy {

// Consecutive jobs that began to wait together.
struct WaitingRange {
  Jobs jobs;
  Time since;
  // The number that the next job to start had then.
  std::uint64_t serial = 0;
};

// How a bucket's reservations were last worked out, and where the last pass left them.
struct Planning {
  Time at;
  // How many jobs and nodes that had to look at.
  std::size_t effort = 0;
  // Pool::version() at that time.
  std::uint64_t version = 0;
  std::int64_t freeCpus = 0;
  // Ranges of State::plans and of Pool::reservedNodes().
  std::size_t firstPlan = 0;
  std::size_t plans = 0;
  std::size_t firstNode = 0;
  std::size_t nodeCount = 0;
};

// What a bucket's first job keeps from one pass to the next once nodes have been reserved for it.
struct Promise {
  JobId job;
  Time since;
  // Jobs from this number on started while the reservation stood.
  std::uint64_t serial = 0;
  // How long the wait looked at first.
  Duration expectedWait{};
  // Whether room has been left idle for it.
  bool costly = false;
  // How often, since then, a more deserving job has taken its room or its reservation.
  int timesLost = 0;
  // Jobs that were let in on a guess may come to be all that it waits for. Then the next round begins, which
  // lasts until the jobs before `roundSerial` are out of its way.
  int round = 1;
  std::uint64_t roundSerial = 0;

  bool logged = false;
  // The last pass that kept it.
  std::uint64_t pass = 0;
  Planning planning;
};

// State::suited() as it was last asked for.
struct Suited {
  NodeSet nodes;
  std::uint64_t poolVersion = 0;
  std::uint64_t clockStep = 0;
};

struct Bucket {
  std::shared_ptr<const Profile> profile;
  // By their last jobs, which stay while the first ones leave.
  std::map<JobId, WaitingRange> waitingRanges;
  std::int64_t jobs = 0;
  std::optional<Promise> promise;
  // For how many of its jobs others have been evicted.
  std::size_t owed = 0;
  // The last pass in which its turn came and its first job did not start.
  std::uint64_t passedIn = 0;
  // State::predict() as of that many of the account's lessons.
  std::optional<Prediction> prediction;
  std::optional<std::uint64_t> predictedAt;
  // What features() gave.
  std::optional<JobFeatures> knownFeatures;
  // The last of its jobs to let another go ahead of its turn, and when it first did.
  std::optional<std::pair<JobId, Time>> yielded;
  Suited suited;
  // For the backlog alone.
  std::optional<std::size_t> shortlistedAt;
  std::optional<std::list<Bucket*>::iterator> aside;
  // The limit at which it is parked, and how much of that it needs.
  std::optional<std::pair<const Limit*, double>> parkedAt;

  const WaitingRange& first() const { return waitingRanges.begin()->second; }
  JobId front() const { return first().jobs.range.front(); }
  Place place() const { return {profile->priority, front()}; }
  Autocluster& autocluster() const { return *profile->autocluster; }
  Account& account() const { return *profile->account; }
  // The features of its first job.
  const JobFeatures& features() {
    if (!knownFeatures) knownFeatures = featuresOf(first().jobs, profile->lineage, profile->limit);
    return *knownFeatures;
  }
  // `now` if the first job has not yielded yet.
  Time yieldingSince(Time now) const { return yielded && yielded->first == front() ? yielded->second : now; }
  void yield(Time now) { yielded = std::pair(front(), yieldingSince(now)); }
};

class Backlog {
 public:
  explicit Backlog(Accounts& accounts) : accounts_(&accounts) {}

  // None of the jobs may be waiting already.
  void add(WaitingRange waitingRange, const std::shared_ptr<const Profile>& profile);
  // Removes the jobs of the range that wait. A bucket is destroyed with its last job.
  void remove(JobRange range);
  // Empties the backlog.
  std::vector<WaitingRange> takeAll();
  // Takes up to `most` ranges of one cluster, from that job on.
  std::vector<WaitingRange> take(JobId from, std::size_t most);
  std::vector<ClusterId> clusters() const;
  // That of the cluster's first waiting range from that job on, or null.
  Bucket* bucketFrom(JobId job) const;

  // Takes a bucket that cannot run out of its queue, where each pass would step over it. Its jobs still wait.
  void setAside(Bucket& bucket);
  // All that are set aside are to be judged again.
  void doubtAside();
  // Judges some of those, and puts back the ones that `canRun` accepts. The accounts share `work`
  // (classad::WorkMeter). False if some are left.
  bool recall(const std::function<bool(Bucket&)>& canRun, std::size_t work = SIZE_MAX);

  // Takes a bucket out of its queue for which the limit has too little left. No pass looks at it while the
  // limit is full. Any change of its jobs puts it back.
  void park(Bucket& bucket, const Limit& limit, double amount);
  // Puts back the first of the account's that come before `next` and whose limit is not full, and gives it.
  // `next` and the result may be null.
  Bucket* unparkBefore(const Account& account, const Bucket* next);
  // Puts back up to `most` at each limit that has room for them, and says whether there were any.
  bool unparkFitting(const Account& account, std::size_t most);
  // The account's queue, and then the lines of its parked buckets.
  std::vector<const UserQueue*> lines(const Account& account) const;

  // Null if the job does not wait.
  Bucket* bucketOf(JobId job) const;
  const WaitingRange* waitingRangeOf(JobId job) const;
  const UserQueue& queue(const Account& account) const;
  // The first `depth` of its queue. Any change of the backlog reorders them.
  std::vector<BackfillCandidate>& shortlist(const Account& account, std::size_t depth);
  // This looks at every waiting range.
  std::vector<CostlyCluster> tooCostly() const;
  std::size_t waitingRanges() const { return index_.size(); }
  // In no order.
  template <class Visit>
  void forEachWaitingRange(Visit visit) const {
    for (const auto& [profile, bucket] : buckets_) {
      for (const auto& [last, waitingRange] : bucket.waitingRanges) visit(waitingRange);
    }
  }
  bool empty() const { return buckets_.empty(); }
  // Whether the match of any waiting job depends on the time.
  bool isVolatile() const { return volatileBuckets_ > 0; }

 private:
  struct UserBacklog {
    UserQueue queue;
    Shortlist shortlist;
    // Those in doubt are among the first `doubted`.
    std::list<Bucket*> aside;
    std::size_t doubted = 0;
    // By Bucket::parkedAt. None is empty.
    std::map<const Limit*, std::map<double, UserQueue>> parked;
  };

  UserBacklog& backlogOf(const Account& account);
  void enterLine(Bucket& bucket);
  void leaveLine(Bucket& bucket);
  void unpark(Bucket& bucket);
  // Takes the bucket out of its queue, lets `change` work, and puts it back or destroys it.
  template <class Change>
  void update(Bucket& bucket, Change change);

  Accounts* accounts_;
  std::unordered_map<const Profile*, Bucket> buckets_;
  // By each waiting range's last job.
  std::map<JobId, Bucket*> index_;
  // By the account's number.
  std::vector<std::unique_ptr<UserBacklog>> backlogs_;
  std::vector<UserBacklog*> inDoubt_;
  std::size_t volatileBuckets_ = 0;
};

}  // namespace gangway::policy
