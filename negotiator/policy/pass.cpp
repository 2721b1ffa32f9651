#include "negotiator/policy/pass.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/text/node_list.hpp"
#include "negotiator/policy/account_slices.hpp"
#include "negotiator/policy/backfill.hpp"
#include "negotiator/policy/placer.hpp"
#include "negotiator/policy/room_maker.hpp"
#include "negotiator/policy/turns.hpp"

namespace gangway::policy {
namespace {

using namespace std::chrono_literals;

// How often a job may lose nodes that have stood idle for it to a more deserving one.
constexpr int maxTimesLost = 2;
// How often expressions that read the time are evaluated, and estimates that have passed are revised.
constexpr Duration clockStep = 1s;

class Pass {
 public:
  Pass(State& state, Time now, std::size_t enoughSlots, AccountSlices& slices, Decisions& decisions)
      : state_(state),
        now_(now),
        enoughSlots_(enoughSlots),
        slices_(slices),
        decisions_(decisions),
        earlier_{std::exchange(state.plans, {}), state.pool.liftClaims(), state.plannedAt},
        placer_(state.pool),
        roomMaker_(state, earlier_, decisions_, now) {}

  // True if another pass must follow at once.
  bool run() {
    serveGuaranteed();
    if (state_.isFairShare()) {
      keepPromises();
      serveOverdue();
    }
    takeTurns();
    if (state_.config.scheduling.policy != SchedulingConfig::Kind::fcfs) backfill();
    renewGuarantee(state_, now_);
    for (const auto& [node, terms] : earlier_.claims)
      node->partlyDrained = node->partlyDrained && node->claim;
    if (const Time next = isCutShort() ? now_ : std::min(nextOverdue_, roomMaker_.nextReview());
        next != never)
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
      job == bucket->front() ? serve(*bucket, why) : start(*bucket, why, job);
    }
    protectGuarantee(state_);
  }

  // A job that fits the nodes that were freed for it gets them. One that has lost them too often, or has had
  // others evicted, keeps its reservation whoever else has come.
  void keepPromises() {
    for (const Plan& plan : earlier_.plans) {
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
  bool isOutranked(const Bucket& bucket) const {
    for (const auto& [place, other] : state_.backlog.line(bucket.account())) {
      if (place.priority <= bucket.profile->priority || !slices_.allow(bucket.account())) return false;
      if (slices_.isFeasible(*other) && other->profile->exhausted(other->shape().demand.cpus) == nullptr)
        return true;
    }
    return false;
  }

  void serveOverdue() {
    std::map<std::pair<Time, JobId>, Bucket*> overdue;
    const auto consider = [&](const Account& account) {
      Bucket* bucket = head(account);
      // An old job that cannot run must not hide one that can.
      while (bucket != nullptr && state_.isOverdue(*bucket, now_) && !slices_.isFeasible(*bucket)) {
        passOver(*bucket);
        bucket = head(account);
      }
      if (bucket == nullptr) return;
      const Time due = bucket->first().since + state_.config.scheduling.overdueAfter;
      if (due > now_) nextOverdue_ = std::min(nextOverdue_, due);
      if (state_.isOverdue(*bucket, now_))
        overdue.emplace(std::pair(bucket->first().since, bucket->front()), bucket);
    };
    for (const auto& entry : state_.accounts.active()) consider(*entry.second);
    while (!overdue.empty() && !isOver()) {
      Bucket& bucket = *overdue.extract(overdue.begin()).mapped();
      const Account& account = bucket.account();
      serve(bucket, "it is overdue");
      consider(account);
    }
  }

  // Until no more nodes can be reserved. The jobs that are left then may only backfill.
  void takeTurns() {
    if (isOver()) return;
    Turns turns(state_.accounts);
    const auto consider = [&](Account& account) {
      if (const Bucket* bucket = head(account)) {
        turns.add(account, {0, state_.isFairShare() ? account.load() : 0, bucket->front()});
      }
    };
    for (const auto& entry : state_.accounts.active()) consider(*entry.second);
    while (Account* account = isOver() ? nullptr : turns.next()) {
      serve(*head(*account), state_.isFairShare() ? "it is next by fair share" : "it is next in the queue");
      consider(*account);
    }
  }

  // The first bucket of the account's line whose turn has not come yet.
  Bucket* head(const Account& account) {
    if (account.waiting == 0 || !slices_.allow(account)) return nullptr;
    const Line& line = state_.backlog.line(account);
    const auto passed = passedUpTo_.find(&account);
    auto at = passed == passedUpTo_.end() ? line.begin() : line.upper_bound(passed->second);
    for (; at != line.end() && at->second->passedIn == state_.passes; ++at) passedUpTo_[&account] = at->first;
    return at == line.end() ? nullptr : at->second;
  }

  // For a bucket that the nodes in service cannot hold. Unless time alone may change that, no pass looks at
  // it again until a node changes.
  void passOver(Bucket& bucket) {
    bucket.passedIn = state_.passes;
    if (!bucket.shape().isVolatile) state_.backlog.setAside(bucket);
  }

  // Starts the bucket's first job, or else keeps for it what it is waiting for and returns false.
  bool serve(Bucket& bucket, std::string_view why) {
    return slices_.charge(bucket.account(), [&] { return startOrReserve(bucket, why); });
  }

  bool startOrReserve(Bucket& bucket, std::string_view why) {
    Shape& shape = bucket.shape();
    // A puzzle of several parts may come out on the free nodes and not on all.
    if ((shape.parts.size() > 1 || state_.isFeasible(shape)) && start(bucket, why)) return true;
    if (!state_.isFeasible(shape)) {
      passOver(bucket);
      return false;
    }
    bucket.passedIn = state_.passes;
    const Profile& profile = *bucket.profile;
    if (profile.exceeded() != nullptr) return false;
    const std::int64_t cpus = profile.shape->demand.cpus;
    if (const auto* use = profile.exhausted(cpus)) {
      use->limit->kept += use->with(cpus);
    } else {
      roomMaker_.reserve(bucket, why);
    }
    return false;
  }

  // The bucket is gone if this was its last job. Its first job starts, unless `other` is given.
  bool start(Bucket& bucket, std::string_view why, std::optional<JobId> other = std::nullopt) {
    const Profile& profile = *bucket.profile;
    if (profile.exhausted(profile.shape->demand.cpus) != nullptr) return false;
    const Outlook outlook = state_.outlook(bucket, now_);
    const auto layout = placer_.find(bucket.shape(), outlook);
    // A search that has not judged every node may have missed the best.
    if (!layout || bucket.shape().tooCostly() != nullptr) return false;
    if (!profile.uses.empty()) {
      // Whole nodes, and requests that depend on the node, can come to more CPUs than were asked for.
      std::int64_t cpus = 0;
      for (const Hold& hold : holdsOf(bucket.shape(), *layout, When::now)) cpus += hold.amounts.cpus;
      if (profile.exhausted(cpus) != nullptr) return false;
    }
    Match& match = decisions_.matches.emplace_back(Match{other.value_or(bucket.front())});
    RunningJob& job = state_.running.start(match.job, bucket.profile, *layout, now_, match.placement);
    slotsGiven_ += match.placement.size();
    const Time dueOut = placer_.occupy(job.holds, outlook);
    if (dueOut < outlook.limit) job.dueOut = dueOut;
    log(job, now_ - bucket.first().since, why, dueOut);
    if (bucket.owed > 0) --bucket.owed;
    state_.backlog.remove(JobRange::of(job.id));
    return true;
  }

  void log(const RunningJob& job, Duration waited, std::string_view why, Time dueOut) {
    std::vector<std::string> nodes;
    nodes.reserve(job.holds.size());
    for (const Hold& hold : job.holds) nodes.push_back(hold.node->name);
    const Account& account = job.account();
    std::string& line = decisions_.log.emplace_back(
        fmt::format("match {} of {} (priority {:.2f}) on {} after {}: {}", job.id.text(), account.user,
                    account.priority(), nodes.size() == 1 ? nodes.front() : foldNodeList(nodes),
                    formatDuration(waited), why));
    if (dueOut != never) {
      line += fmt::format("; by its {} it ends before the reserved start in {}",
                          job.dueOut == never ? "limit" : "history", formatDuration(dueOut - now_));
    }
  }

  void backfill() {
    if (!roomMaker_.isDone() || state_.pool.open().empty()) return;
    Backfill order(state_, placer_.survey(), now_);
    while (Bucket* bucket = order.next()) {
      const Account& account = bucket->account();
      const bool more = bucket->jobs > 1;
      const bool started =
          bucket->passedIn != state_.passes && slices_.allow(account) && slices_.charge(account, [&] {
            return start(*bucket, "it backfills, as the jobs ahead of it do not fit");
          });
      // EASY counts processors wherever they are. On nodes of several, only a new reservation does the same.
      const bool replan = started && !state_.isFairShare() && state_.pool.largest().cpus > 1;
      // A start brings buckets into view that were too deep.
      again_ = again_ || replan || (started && state_.backlog.line(account).size() >= order.depth());
      if (replan) return;
      order.tried(started, more);
    }
  }

  State& state_;
  Time now_;
  std::size_t enoughSlots_;
  std::size_t slotsGiven_ = 0;
  AccountSlices& slices_;
  Decisions& decisions_;
  RoomMaker::Earlier earlier_;
  Placer placer_;
  RoomMaker roomMaker_;
  std::unordered_map<const Account*, Place> passedUpTo_;
  Time nextOverdue_ = never;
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
  if (std::exchange(state.reviewedAt, state.pool.version()) != state.pool.version()) {
    // A bucket that there is no time for goes back into its line, and is judged in its turn.
    state.backlog.recall(
        [&slices](Bucket& bucket) { return !slices.allow(bucket.account()) || slices.isFeasible(bucket); });
  }

  Decisions decisions;
  while (Pass(state, now, enoughSlots, slices, decisions).run()) ++state.passes;
  if (std::exchange(state.reader.costs().anyTooCostly, false))
    decisions.tooCostly = state.backlog.tooCostly();
  if (slices.anyCutShort() || !state.unread.empty()) next = now;

  if (state.guarantee) next = std::min(next, state.guarantee->awaitedUntil.value_or(never));
  if (state.backlog.isVolatile()) next = std::min(next, now + clockStep);
  // A reservation that rests on an estimate may leave room for other jobs once the estimate has passed.
  const auto isEstimate = [](const Plan& plan) { return plan.basis != Basis::limit; };
  if (state.isFairShare() && std::ranges::any_of(state.plans, isEstimate) && !state.pool.open().empty()) {
    next = std::min(next, std::max(nextRevision, now + clockStep));
  }
  if (next != never) decisions.nextPass = std::min(next, decisions.nextPass.value_or(never));
  return decisions;
}

}  // namespace gangway::policy
