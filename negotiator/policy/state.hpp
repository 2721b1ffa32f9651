// Everything that the policy knows between passes.
#pragma once

#include <algorithm>

#include "negotiator/policy/backlog.hpp"
#include "negotiator/policy/guarantee.hpp"
#include "negotiator/policy/job_reader.hpp"
#include "negotiator/policy/restarts.hpp"
#include "negotiator/policy/running.hpp"
#include "negotiator/policy/unread_jobs.hpp"

namespace gangway::policy {

// A reservation as a pass makes it.
struct ReservationPlan {
  JobId job;
  const Account* account = nullptr;
  std::vector<Node*> nodes;
  std::int64_t cpus = 0;
  Time since;
  Time start;
  Basis basis = Basis::limit;
  std::optional<Duration> length;
  bool evicting = false;

  Reservation report() const;
};

// When a job with that limit and that prediction would end if it started now.
inline Outlook outlookOf(std::optional<Duration> limit, const std::optional<Prediction>& prediction,
                         Time now) {
  Outlook outlook{now, limit ? now + *limit : never};
  if (!prediction) return outlook;
  outlook.guess = now + prediction->guess;
  outlook.safeGuess = now + prediction->safeGuess;
  outlook.blind = !limit && prediction->source != Prediction::Source::program;
  return outlook;
}

struct State {
  explicit State(PoolConfig settings, std::size_t slice = SIZE_MAX);
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  bool isFairShare() const { return config.scheduling.policy == SchedulingConfig::Kind::fairShare; }
  // Rises whenever a job starts or ends, or a node changes.
  std::uint64_t changes() const { return pool.gains().count() + running.nextSerial(); }
  // Whether the autocluster fits the nodes in service, were they idle.
  bool isFeasible(Autocluster& autocluster) const;
  // The nodes in service that suit the bucket's autocluster.
  const NodeSet& suited(Bucket& bucket) const;
  // For the bucket's first job.
  const std::optional<Prediction>& predict(Bucket& bucket) const;
  Outlook outlook(Bucket& bucket, Time now) const;
  // Whether the bucket's first job has waited so long that it goes ahead of fair share, if it heads its
  // queue.
  bool isOverdue(const Bucket& bucket, Time now) const;
  // Whether it has queued no more than a few times what the pool holds.
  bool hasModestBacklog(const Account& account) const;

  // How many buckets of each queue a pass considers out of turn, and those of one account.
  std::size_t shortlistDepth() const;
  std::vector<BackfillCandidate>& shortlist(const Account& account) {
    return backlog.shortlist(account, shortlistDepth());
  }
  // Brings the prediction of one of `listed` buckets up to date. In a long list, each lesson renews only
  // some.
  void refresh(BackfillCandidate& candidate, const Account& account, std::size_t listed) const {
    if (candidate.predictedAt != account.lessons) renew(candidate, account.lessons, listed);
  }

  // Later members point into earlier ones.
  PoolConfig config;
  std::size_t sliceWork;
  MatchClock clock;
  Pool pool;
  Accounts accounts;
  JobReader reader;
  Backlog backlog;
  UnreadJobs unread;
  Running running;

  std::optional<Guarantee> guarantee;
  std::map<JobId, Restart> restarts;
  std::uint64_t passes = 1;
  // The reservations of the last pass.
  std::vector<ReservationPlan> plans;
  // changes() when the last of them was made.
  std::uint64_t plannedAt = 0;
  // Pool::version() when the buckets that were set aside were last looked at.
  std::uint64_t reviewedAt = 0;
  // The waiting jobs must be read again: nodes have come that read more of a job's ad, or an admin has
  // changed a bar or made an advance reservation.
  bool stale = false;

 private:
  void renew(BackfillCandidate& candidate, std::uint64_t lessons, std::size_t listed) const;
};

}  // namespace gangway::policy
