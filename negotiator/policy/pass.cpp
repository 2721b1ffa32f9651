#include "negotiator/policy/pass.hpp"

#include <fmt/core.h>

#include <functional>
#include <map>
#include <unordered_set>
#include <utility>

#include "core/text/node_list.hpp"
#include "negotiator/policy/account_slices.hpp"
#include "negotiator/policy/backfill.hpp"
#include "negotiator/policy/intruders.hpp"
#include "negotiator/policy/placer.hpp"
#include "negotiator/policy/quick_jobs.hpp"
#include "negotiator/policy/room_maker.hpp"
#include "negotiator/policy/turns.hpp"

namespace gangway::policy {
namespace {

using namespace std::chrono_literals;

// How often a job may lose nodes that have stood idle for it to a more deserving one.
constexpr int maxTimesLost = 2;
// How often expressions that read the time are evaluated, and estimates that have passed are revised.
constexpr Duration clockStep = 1s;
// Of an account's buckets that one limit stops in a pass, so many stay in its queue. The rest are parked.
constexpr std::size_t mostStoppedInQueue = 8;
constexpr std::string_view quickReason = "it is predicted to be far shorter than the job whose turn it is";

class Pass {
 public:
  Pass(State& state, Time now, std::size_t enoughSlots, AccountSlices& slices, Decisions& decisions)
      : state_(state),
        now_(now),
        enoughSlots_(enoughSlots),
        slices_(slices),
        decisions_(decisions),
        earlier_{std::exchange(state.plans, {}), state.pool.liftReservations(), state.plannedAt},
        placer_(state.pool),
        quickJobs_(state, now),
        roomMaker_(state, earlier_, decisions_, now) {}

  // True if another pass must follow at once.
  bool run() {
    serveGuaranteed();
    serveRestarts();
    if (state_.isFairShare()) {
      keepPromises();
      serveOverdue();
    }
    takeTurns();
    if (state_.config.scheduling.policy != SchedulingConfig::Kind::fcfs) backfill();
    renewGuarantee(state_, now_);
    for (const auto& [node, terms] : earlier_.termsByNode)
      node->partlyDrained = node->partlyDrained && node->reservationTerms;
    if (const Time next = isCutShort() ? now_ : std::min(nextDue_, roomMaker_.nextReview()); next != never)
      decisions_.nextPass = next;
    return again_;
  }

 private:
  // Only where no reservation could be lost by it.
  bool isCutShort() const {
    return slotsGiven_ >= enoughSlots_ && earlier_.plans.empty() && state_.plans.empty() &&
           !roomMaker_.isDone();
  }
  bool isOver() const { return roomMaker_.isDone() || isCutShort(); }

  // Before all else, since nothing that the rest of the pass decides may delay that job.
  void serveGuaranteed() {
    constexpr std::string_view why = "its start was promised";
    if (Bucket* bucket = reviewGuarantee(state_, now_)) {
      const JobId job = state_.guarantee->job;
      if (job == bucket->front() && !hasIdleRoom(*bucket)) startQuickBesideGuarantee(*bucket);
      job == bucket->front() ? serve(*bucket, why) : start(*bucket, why, job);
    }
    protectGuarantee(state_);
  }

  void serveRestarts() {
    constexpr std::string_view why = "it has lost a node";
    // Each first tries without the others' nodes kept, so that two gangs do not stand in each other's way.
    for (const auto& [job, restart] : std::map(state_.restarts)) {
      Bucket* bucket = state_.backlog.bucketOf(job);
      if (bucket == nullptr || bucket->passedIn == state_.passes || !state_.isFeasible(bucket->autocluster()))
        continue;
      job == bucket->front() && !isOver() ? serve(*bucket, why) : start(*bucket, why, job);
    }
    for (const auto& [job, restart] : state_.restarts) {
      Bucket* bucket = state_.backlog.bucketOf(job);
      if (bucket == nullptr || now_ >= restart.keptUntil) continue;
      keepSurvivors(state_, restart, *bucket);
      nextDue_ = std::min(nextDue_, restart.keptUntil);
    }
  }

  // Room that is free sooner than the promised room is not promised.
  void startQuickBesideGuarantee(Bucket& guaranteed) {
    if (guaranteed.autocluster().demand.cpus > state_.pool.freeCpus()) return;
    protectGuarantee(state_);
    startQuick(guaranteed);
    state_.pool.liftReservations();
  }

  // A job that fits the nodes that were freed for it gets them. One that has lost them too often, or has had
  // others evicted, keeps its reservation whoever else has come.
  void keepPromises() {
    for (const ReservationPlan& plan : earlier_.plans) {
      Bucket* bucket = state_.backlog.bucketOf(plan.job);
      if (bucket == nullptr || !bucket->promise || bucket->promise->job != plan.job ||
          bucket->front() != plan.job || bucket->passedIn == state_.passes || isOutranked(*bucket)) {
        continue;
      }
      const Promise& promise = *bucket->promise;
      if (bucket->owed > 0) {
        serveOwed(*bucket);
      } else if (promise.timesLost >= maxTimesLost) {
        serve(*bucket, "it holds a reservation");
      } else if (promise.costly) {
        start(*bucket, "its nodes were reserved for it");
      }
    }
  }

  void serveOwed(Bucket& bucket) {
    for (bool more = true; more;) {
      more = bucket.jobs > 1 && bucket.owed > 1;
      if (!serve(bucket, "others were evicted for it")) return;
    }
  }

  // By a job of its own user with a higher priority, that could run.
  bool isOutranked(const Bucket& bucket) {
    state_.backlog.unparkBefore(bucket.account(), &bucket);
    for (const auto& [place, other] : state_.backlog.queue(bucket.account())) {
      if (place.priority <= bucket.profile->priority || !slices_.allow(bucket.account())) return false;
      if (slices_.isFeasible(*other) && other->profile->exhausted(state_.pool) == nullptr) return true;
    }
    return false;
  }

  // The first bucket of the account's queue if that is overdue, or null.
  Bucket* overdueHead(const Account& account) {
    Bucket* bucket = head(account);
    // An old job that cannot run must not hide one that can.
    while (bucket != nullptr && state_.isOverdue(*bucket, now_) && !slices_.isFeasible(*bucket)) {
      passOver(*bucket);
      bucket = head(account);
    }
    if (bucket == nullptr) return nullptr;
    const Time since = bucket->first().since;
    for (const Time due :
         {since + state_.config.scheduling.overdueAfter, since + waitBeforeGuarantee(state_)}) {
      if (due > now_) nextDue_ = std::min(nextDue_, due);
    }
    return state_.isOverdue(*bucket, now_) ? bucket : nullptr;
  }

  // An account has one entry at most, under the age of the job that headed its queue.
  using Overdue = std::map<std::pair<Time, JobId>, const Account*>;

  void listIfOverdue(const Account& account, Overdue& overdue) {
    if (const Bucket* bucket = overdueHead(account))
      overdue.emplace(std::pair(bucket->first().since, bucket->front()), &account);
  }

  Overdue listOverdue() {
    Overdue overdue;
    for (const auto& entry : state_.accounts.active()) listIfOverdue(*entry.second, overdue);
    return overdue;
  }

  void serveOverdue() {
    Overdue overdue = listOverdue();
    while (!isOver() && startWidest(overdue)) overdue = listOverdue();
    while (!overdue.empty() && !isOver()) {
      const auto [age, account] = *overdue.begin();
      overdue.erase(overdue.begin());
      Bucket* bucket = head(*account);
      // Otherwise its job has gone ahead as a quick one.
      if (bucket != nullptr && bucket->front() == age.second && !startQuick(*bucket))
        serve(*bucket, "it is overdue");
      listIfOverdue(*account, overdue);
    }
  }

  // Gathering room for a wide job leaves nodes idle for long. So where such room is free, the widest overdue
  // job takes it before older ones cut it up; else a busy pool would be emptied again for each wide job in
  // turn. The oldest job yields for overdue_after at most, and not once room has stood idle for it. True if a
  // job started.
  bool startWidest(const Overdue& overdue) {
    Bucket* oldest = overdue.empty() ? nullptr : head(*overdue.begin()->second);
    if (oldest == nullptr || hasIdleRoom(*oldest) ||
        now_ >= oldest->yieldingSince(now_) + state_.config.scheduling.overdueAfter) {
      return false;
    }
    std::multimap<std::int64_t, Bucket*, std::greater<>> wide;
    for (const auto& [age, account] : overdue) {
      Bucket* bucket = head(*account);
      if (bucket != nullptr && isWide(state_, *bucket))
        wide.emplace(bucket->autocluster().demand.cpus, bucket);
    }
    for (const auto& [cpus, bucket] : wide) {
      if (startQuick(*bucket)) return true;
      const bool passes = bucket != oldest;
      if (!tryToStart(*bucket, "it is the widest overdue job that fits")) continue;
      if (passes) oldest->yield(now_);
      return true;
    }
    return false;
  }

  bool hasIdleRoom(const Bucket& bucket) const {
    const auto& promise = bucket.promise;
    return promise && promise->job == bucket.front() && promise->costly && promise->pass + 1 == state_.passes;
  }

  // Starts quick jobs in the room that an overdue one would take, and says whether any did. Where that room
  // is too little for the overdue job, its reservation decides who may use it.
  bool startQuick(Bucket& overdue) {
    bool any = false;
    while (overdue.autocluster().demand.cpus <= state_.pool.freeCpus() && !isOver()) {
      Bucket* quick = quickJobs_.toPass(overdue, state_.pool.freeCpus());
      if (quick == nullptr) break;
      const bool started = tryToStart(*quick, quickReason);
      quickJobs_.tried(started);
      if (started) overdue.yield(now_);
      any = any || started;
    }
    return any;
  }

  // Gives the bucket's turn to a quick job, which starts or gets a reservation. False if it yields to none.
  bool serveQuick(Bucket& turn) {
    while (Bucket* quick = quickJobs_.toPass(turn, state_.pool.cpusInService())) {
      const std::size_t plans = state_.plans.size();
      const bool started = slices_.allow(quick->account()) && serve(*quick, quickReason);
      quickJobs_.tried(started);
      if (!started && state_.plans.size() == plans) continue;
      turn.yield(now_);
      const Time patientUntil = turn.yieldingSince(now_) + toleranceOf(state_, turn, now_);
      if (!started) nextDue_ = std::min(nextDue_, std::max(patientUntil, now_ + clockStep));
      return true;
    }
    return false;
  }

  // Until no more nodes can be reserved. The jobs that are left then may only backfill.
  void takeTurns() {
    if (isOver()) return;
    Turns turns(state_.accounts);
    const auto consider = [&](Account& account) {
      if (const Bucket* bucket = head(account)) {
        turns.add(account, bucket->profile->tier(),
                  {0, state_.isFairShare() ? account.load() : 0, bucket->front()});
      }
    };
    for (const auto& entry : state_.accounts.active()) consider(*entry.second);
    while (Account* account = isOver() ? nullptr : turns.next()) {
      // Null if its last job has gone ahead as a quick one.
      Bucket* bucket = head(*account);
      if (bucket != nullptr && !serveQuick(*bucket) && !isOver())
        serve(*bucket, state_.isFairShare() ? "it is next by fair share" : "it is next in the queue");
      consider(*account);
    }
  }

  // The first bucket of the account's queue whose turn has not come yet.
  Bucket* head(const Account& account) {
    if (account.waiting == 0 || capped_.contains(&account) || !slices_.allow(account)) return nullptr;
    const UserQueue& queue = state_.backlog.queue(account);
    const auto passed = passedUpTo_.find(&account);
    auto at = passed == passedUpTo_.end() ? queue.begin() : queue.upper_bound(passed->second);
    for (; at != queue.end() && at->second->passedIn == state_.passes; ++at)
      passedUpTo_[&account] = at->first;
    Bucket* next = at == queue.end() ? nullptr : at->second;
    Bucket* unparked = state_.backlog.unparkBefore(account, next);
    if (unparked == nullptr) return next;
    const auto upTo = passedUpTo_.find(&account);
    if (upTo != passedUpTo_.end() && unparked->place() < upTo->second) passedUpTo_.erase(upTo);
    return unparked;
  }

  // A bucket that is stopped in its turn keeps what the limit has left, so the limit is full for those
  // behind.
  void noteStopped(Bucket& bucket, const Profile::Use& use) {
    // GPUs that it only gets with whole nodes fall to none once a node without any joins.
    if (use.limit->measure == Limit::Measure::gpus && use.with(bucket.autocluster().demand) == 0) return;
    if (++stopped_[{&bucket.account(), use.limit}] > mostStoppedInQueue)
      state_.backlog.park(bucket, *use.limit, use.with(bucket.profile->leastHeld(state_.pool)));
  }

  // For a bucket that the nodes in service cannot hold, or for which a limit is too small. Unless time alone
  // may change that, no pass looks at it again until a node changes.
  void passOver(Bucket& bucket) {
    bucket.passedIn = state_.passes;
    if (!bucket.autocluster().isVolatile) state_.backlog.setAside(bucket);
  }

  // Starts the bucket's first job, or else keeps for it what it is waiting for and returns false.
  bool serve(Bucket& bucket, std::string_view why) {
    return slices_.charge(bucket.account(), [&] { return startOrReserve(bucket, why); });
  }

  bool tryToStart(Bucket& bucket, std::string_view why) {
    const Account& account = bucket.account();
    return slices_.allow(account) && slices_.charge(account, [&] { return start(bucket, why); });
  }

  bool startOrReserve(Bucket& bucket, std::string_view why) {
    Autocluster& autocluster = bucket.autocluster();
    overLimit_ = false;
    // A puzzle of several parts may come out on the free nodes and not on all.
    if ((autocluster.parts.size() > 1 || state_.isFeasible(autocluster)) && start(bucket, why)) return true;
    const Profile& profile = *bucket.profile;
    if (!state_.isFeasible(autocluster) || profile.exceeded(state_.pool) != nullptr) {
      passOver(bucket);
      return false;
    }
    bucket.passedIn = state_.passes;
    if (const auto* use = profile.exhausted(state_.pool)) {
      use->limit->kept += use->with(profile.leastHeld(state_.pool));
      noteStopped(bucket, *use);
      // Every job needs a CPU, so none of the account's is left that could start.
      if (use < profile.uses.data() + profile.usesOfAccount && use->limit->measure != Limit::Measure::gpus)
        capped_.insert(profile.account);
    } else if (!overLimit_) {
      roomMaker_.reserve(bucket, why);
    }
    return false;
  }

  // The bucket is gone if this was its last job. Its first job starts, unless `other` is given.
  bool start(Bucket& bucket, std::string_view why, std::optional<JobId> other = std::nullopt) {
    const Profile& profile = *bucket.profile;
    if (profile.exhausted(state_.pool) != nullptr) return false;
    const Outlook outlook = state_.outlook(bucket, now_);
    const auto layout = placer_.find(bucket.autocluster(), outlook);
    // A search that has not judged every node may have missed the best.
    if (!layout || bucket.autocluster().tooCostly() != nullptr) return false;
    if (!profile.uses.empty()) {
      // Whole nodes, and requests that depend on the node, can come to more here than elsewhere.
      Amounts held;
      for (const Allocation& allocation : allocationsOf(bucket.autocluster(), *layout, When::now))
        held += allocation.amounts;
      overLimit_ = profile.exhaustedBy(held) != nullptr;
      if (overLimit_) return false;
    }
    Match& match = decisions_.matches.emplace_back(Match{other.value_or(bucket.front())});
    match.prediction = state_.predict(bucket);
    RunningJob& job =
        state_.running.start(match.job, bucket.profile, bucket.features(), *layout, now_, match.placement);
    if (isQuick(match.prediction)) Running::countAsQuick(job);
    slotsGiven_ += match.placement.size();
    const Time dueOut = placer_.occupy(job.allocations, outlook);
    if (dueOut < outlook.limit) job.dueOut = dueOut;
    if (state_.running.isDetailed()) log(job, now_ - bucket.first().since, why, dueOut);
    if (bucket.owed > 0) --bucket.owed;
    state_.restarts.erase(job.id);
    state_.backlog.remove(JobRange::of(job.id));
    return true;
  }

  void log(const RunningJob& job, Duration waited, std::string_view why, Time dueOut) {
    std::vector<std::string> nodes;
    nodes.reserve(job.allocations.size());
    for (const Allocation& allocation : job.allocations) nodes.push_back(allocation.node->name);
    const Account& account = job.account();
    std::string& note = decisions_.log.emplace_back(
        fmt::format("match {} of {} (priority {:.2f}) on {} after {}: {}", job.id.text(), account.user,
                    account.priority(), nodes.size() == 1 ? nodes.front() : foldNodeList(nodes),
                    formatDuration(waited), why));
    if (dueOut != never) {
      note += fmt::format("; by its {} it ends before the reserved start in {}",
                          job.dueOut == never ? "limit" : "history", formatDuration(dueOut - now_));
    }
  }

  void backfill() {
    if (!roomMaker_.isDone() || state_.pool.open().empty()) return;
    // The first few usually take all that their limit has left.
    unparkFitting(2 * mostStoppedInQueue);
    while (backfillListed() && !state_.pool.open().empty() && unparkFitting(SIZE_MAX)) {
    }
  }

  bool unparkFitting(std::size_t most) {
    bool any = false;
    for (const auto& entry : state_.accounts.active())
      any = state_.backlog.unparkFitting(*entry.second, most) || any;
    return any;
  }

  // False if the reservations must be made again first.
  bool backfillListed() {
    Backfill order(state_, placer_.bounds(), quickJobs_, now_);
    while (Bucket* bucket = order.next()) {
      const Account& account = bucket->account();
      const bool more = bucket->jobs > 1;
      const bool started = bucket->passedIn != state_.passes &&
                           tryToStart(*bucket, "it backfills, as the jobs ahead of it do not fit");
      // EASY counts processors wherever they are. On nodes of several, only a new reservation does the same.
      const bool replan = started && !state_.isFairShare() && state_.pool.largest().cpus > 1;
      // A start brings buckets into view that were too deep.
      again_ = again_ || replan || (started && state_.backlog.queue(account).size() >= order.depth());
      if (replan) return false;
      if (!started && bucket->passedIn != state_.passes) {
        if (const auto* use = bucket->profile->exhausted(state_.pool)) noteStopped(*bucket, *use);
      }
      order.tried(started, more);
    }
    return true;
  }

  State& state_;
  Time now_;
  std::size_t enoughSlots_;
  std::size_t slotsGiven_ = 0;
  AccountSlices& slices_;
  Decisions& decisions_;
  RoomMaker::Earlier earlier_;
  Placer placer_;
  QuickJobs quickJobs_;
  RoomMaker roomMaker_;
  std::unordered_map<const Account*, Place> passedUpTo_;
  // The accounts whose cap is used up, or kept for their first job.
  std::unordered_set<const Account*> capped_;
  std::map<std::pair<const Account*, const Limit*>, std::size_t> stopped_;
  // The job that was tried last found room, but would have held too much there.
  bool overLimit_ = false;
  // When a waiting job becomes overdue or due a guarantee, or its tolerance ends.
  Time nextDue_ = never;
  bool again_ = false;
};

}  // namespace

Decisions runPass(State& state, Time now, std::size_t enoughSlots) {
  ++state.passes;
  if (now >= state.clock.now + clockStep || now < state.clock.now) state.clock = {now, state.clock.step + 1};
  Time next = state.pool.advance(now);
  const Time nextRevision = state.running.advance(now);
  state.accounts.beginPass(now);
  AccountSlices slices(state);
  if (std::exchange(state.reviewedAt, state.pool.version()) != state.pool.version())
    state.backlog.doubtAside();
  const auto canRun = [&](Bucket& bucket) {
    return slices.isFeasible(bucket) && bucket.profile->exceeded(state.pool) == nullptr;
  };
  if (!state.backlog.recall(canRun, state.sliceWork / 2)) next = now;

  Decisions decisions;
  while (Pass(state, now, enoughSlots, slices, decisions).run()) ++state.passes;
  evictIntruders(state, decisions, now);
  if (std::exchange(state.reader.costs().anyTooCostly, false))
    decisions.tooCostly = state.backlog.tooCostly();
  if (slices.anyCutShort() || !state.unread.empty() || state.running.hasRevisionsDue(now)) next = now;

  if (state.guarantee) next = std::min(next, state.guarantee->awaitedUntil.value_or(never));
  if (state.backlog.isVolatile()) next = std::min(next, now + clockStep);
  // A reservation that rests on an estimate may leave room for other jobs once the estimate has passed.
  const auto isEstimate = [](const ReservationPlan& plan) { return plan.basis != Basis::limit; };
  if (state.isFairShare() && std::ranges::any_of(state.plans, isEstimate) && !state.pool.open().empty()) {
    next = std::min(next, std::max(nextRevision, now + clockStep));
  }
  if (next != never) decisions.nextPass = std::min(next, decisions.nextPass.value_or(never));
  return decisions;
}

}  // namespace gangway::policy
