#include "negotiator/policy/room_maker.hpp"

#include <fmt/core.h>

#include <bit>
#include <span>

#include "core/text/node_list.hpp"
#include "negotiator/policy/quick_jobs.hpp"
#include "negotiator/policy/victims.hpp"

namespace gangway::policy {
namespace {

using namespace std::chrono_literals;

// Each costs a walk over nodes or running jobs, so a pass makes only so many.
constexpr int maxAttempts = 8;
constexpr Duration leastTolerance = 10s;
// A reservation that looked at so many jobs and nodes stands for so long.
constexpr std::size_t greatEffort = 256;
constexpr Duration standingTime = 1s;
// In how many rounds a reservation lets jobs in on a safe guess.
constexpr int roundsOfGuesses = 4;

// Whether the end of any one job makes room for it, so that nothing needs to stand idle.
bool isSmall(const Autocluster& autocluster, const Pool& pool) {
  return autocluster.isSingleSlot() && !autocluster.parts.front().exclusive &&
         pool.weight(autocluster.demand) <= 1;
}

// One more node each time that the wait doubles beyond what was expected.
int hedgesFor(const Promise& promise, Time now) {
  const auto overrun = (now - promise.since) / std::max(promise.expectedWait, leastTolerance);
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(overrun, 0))));
}

Time expectedStart(const Forecast::Booking& booking, Time now) {
  for (const Allocation* allocation : booking.awaited) now = std::max(now, allocation->job->expected);
  return now;
}

bool meetsWindow(const Forecast::Booking& booking, const State& state, Bucket& bucket, Time start) {
  if (!state.pool.hasWindows()) return false;
  const Outlook outlook = state.outlook(bucket, start);
  return !std::ranges::all_of(booking.nodes,
                              [&](const Node* node) { return state.pool.avoidsWindows(*node, outlook); });
}

// The jobs that end to make room for a booking will not be replaced.
void displace(const Forecast::Booking& booking, Projection& projection) {
  std::vector<std::pair<const Account*, double>> losses;
  for (const Allocation* allocation : booking.awaited) {
    const RunningJob& job = *allocation->job;
    if (job.evicted) continue;
    if (losses.empty() || losses.back().first != &job.account()) losses.emplace_back(&job.account(), 0);
    losses.back().second +=
        job.weight * static_cast<double>(allocation->amounts.cpus) / static_cast<double>(job.cpus);
  }
  for (const auto& [account, loss] : losses) projection.add(*account, -loss);
}

}  // namespace

RoomMaker::RoomMaker(State& state, const Earlier& earlier, Decisions& decisions, Time now)
    : state_(&state),
      earlier_(&earlier),
      decisions_(&decisions),
      now_(now),
      firstSerial_(state.running.nextSerial()),
      unclosed_(state.pool.inService()) {}

NodeSet RoomMaker::usableFor(Bucket& bucket, const Outlook& outlook) const {
  NodeSet usable = unclosed_;
  usable.intersect(state_->suited(bucket));
  if (!state_->pool.hasWindows()) return usable;
  usable.forEach([&](std::uint32_t id) { usable.set(id, state_->pool.nodes()[id].clearsWindow(outlook)); });
  return usable;
}

// Leaves only the nodes on which the job, if it starts then, meets no window. Fewer nodes mean a
// later start, which may rule out more; after a few rounds all nodes with a window go. False if too few are
// left.
bool RoomMaker::avoidWindows(Attempt& attempt, Time start) const {
  constexpr int mostRounds = 8;
  const bool last = ++attempt.postponed >= mostRounds;
  const Outlook outlook = state_->outlook(attempt.bucket, start);
  attempt.usable.forEach([&](std::uint32_t id) {
    const Node& node = state_->pool.nodes()[id];
    attempt.usable.set(id, last ? !node.hasWindows() : state_->pool.avoidsWindows(node, outlook));
  });
  return hasChance(attempt);
}

// Spares the walk over all running jobs where it would be in vain.
bool RoomMaker::hasChance(const Attempt& attempt) const {
  if (state_->plans.empty() && !state_->pool.hasWindows()) return true;
  const Part& part = attempt.bucket.autocluster().parts.front();
  Tally tally(part);
  return attempt.usable.any([&](std::uint32_t id) {
    const Node& node = state_->pool.nodes()[id];
    tally.count(part.slotsIn(node, node.total, When::later));
    return tally.suffices();
  });
}

void RoomMaker::close(Bucket& bucket) {
  if (state_->pool.advanceReservations().empty()) {
    unclosed_.subtract(state_->suited(bucket));
  } else {
    // A node that is kept for others stays open to their reservations.
    const Outlook outlook = state_->outlook(bucket, now_);
    state_->suited(bucket).forEach([&](std::uint32_t id) {
      const LiveReservation* inTheWay = state_->pool.nodes()[id].reservationInTheWay(outlook);
      if (inTheWay == nullptr || !inTheWay->inForce) unclosed_.set(id, false);
    });
  }
  done_ = done_ || !state_->isFairShare() || unclosed_.empty();
}

// Most passes follow a submit to a busy pool. While no job starts or ends, a reservation that rests on limits
// alone would only be made again as it was.
bool RoomMaker::isUnchanged(const Attempt& attempt) const {
  const SchedulingConfig& config = state_->config.scheduling;
  if (earlier_->plans.size() != 1 || earlier_->changes != state_->changes() || attempt.bucket.jobs > 1 ||
      !state_->plans.empty() || config.evict || config.overrunGrace || state_->pool.hasWindows() ||
      attempt.bucket.autocluster().isVolatile) {
    return false;
  }
  const ReservationPlan& plan = earlier_->plans.front();
  return plan.basis == Basis::limit && plan.start > now_;
}

// In a large pool jobs end hundreds of times a second, and each end changes little.
bool RoomMaker::mayStand(const Attempt& attempt) const {
  constexpr std::int64_t muchIsOneIn = 16;
  const Planning& planning = attempt.promise.planning;
  const Pool& pool = state_->pool;
  if (planning.effort < greatEffort || now_ >= planning.at + standingTime ||
      planning.version != pool.version() || attempt.bucket.jobs < static_cast<std::int64_t>(planning.plans) ||
      (planning.plans > 1 && attempt.bucket.profile->sharesLimits())) {
    return false;
  }
  const std::int64_t much =
      std::max(attempt.bucket.autocluster().demand.cpus / muchIsOneIn, pool.largest().cpus);
  const auto isUntouched = [&](const auto& reservedNodes) {
    return attempt.usable.contains(reservedNodes.first->id) && reservedNodes.first->lastStart < firstSerial_;
  };
  return pool.freeCpus() <= planning.freeCpus + much &&
         std::ranges::all_of(std::span(earlier_->termsByNode).subspan(planning.firstNode, planning.nodeCount),
                             isUntouched);
}

// Makes the bucket's reservations of the last pass again, if that will do.
bool RoomMaker::repeat(Attempt& attempt) {
  const Planning& planning = attempt.promise.planning;
  const bool exact = isUnchanged(attempt);
  if (!exact && !mayStand(attempt)) return false;
  for (const ReservationPlan& plan : std::span(earlier_->plans).subspan(planning.firstPlan, planning.plans)) {
    ReservationPlan& again = record(attempt, {plan.nodes, plan.cpus});
    again.start = std::max(plan.start, now_);
    again.basis = plan.basis;
  }
  for (const auto& [node, terms] :
       std::span(earlier_->termsByNode).subspan(planning.firstNode, planning.nodeCount))
    reserveNode(attempt, *node, terms);
  if (!exact) nextReview_ = std::min(nextReview_, planning.at + standingTime);
  stood_ = stood_ || !exact;
  return true;
}

bool RoomMaker::reserve(Bucket& bucket, std::string_view why) {
  if (done_) return false;
  done_ = ++attempts_ == maxAttempts;
  Autocluster& autocluster = bucket.autocluster();
  Attempt attempt{.bucket = bucket,
                  .outlook = state_->outlook(bucket, now_),
                  .weight = state_->pool.weight(autocluster.demand),
                  .waitingRange = bucket.waitingRanges.begin()};
  attempt.usable = usableFor(bucket, attempt.outlook);
  if (!hasChance(attempt)) return false;

  const bool sameJob = bucket.promise && bucket.promise->job == bucket.front();
  const bool stands = sameJob && bucket.promise->pass + 1 == state_->passes;
  attempt.promise = stands ? *bucket.promise : Promise{bucket.front(), now_, state_->running.nextSerial()};
  if (sameJob && !stands)
    attempt.promise.timesLost = bucket.promise->timesLost + (bucket.promise->costly ? 1 : 0);
  attempt.promise.pass = state_->passes;
  for (const auto& entry : state_->running.evicted()) {
    attempt.projection.add(entry.second->account(), -entry.second->weight);
  }

  const std::size_t firstNode = state_->pool.reservedNodes().size();
  if (state_->config.scheduling.evict && state_->isFairShare()) evict(attempt);
  bucket.owed = attempt.made;
  if (attempt.made > 0) attempt.promise.planning = {};
  if (attempt.made == 0 && !(stands && repeat(attempt))) drain(attempt);
  if (attempt.made == 0) return false;

  Promise& promise = attempt.promise;
  promise.planning.firstPlan = state_->plans.size() - attempt.made;
  promise.planning.plans = attempt.made;
  promise.planning.firstNode = firstNode;
  promise.planning.nodeCount = state_->pool.reservedNodes().size() - firstNode;
  const Time start = state_->plans[promise.planning.firstPlan].start;
  if (!stands) promise.expectedWait = start - now_;
  if (stands && promise.costly && attempt.overtaken) ++promise.timesLost;
  if (!promise.logged && (promise.costly || bucket.owed > 0 || !isSmall(autocluster, state_->pool))) {
    promise.logged = true;
    if (state_->running.isDetailed()) log(attempt, why);
  }
  bucket.promise = promise;
  state_->plannedAt = stood_ ? 0 : state_->changes();
  close(bucket);
  return true;
}

// Another job is warranted while its account would still be behind some other one.
bool RoomMaker::warrantsMore(Attempt& attempt, bool owed) const {
  const Profile& profile = *attempt.bucket.profile;
  if (!state_->isFairShare() || attempt.waitingRange == attempt.bucket.waitingRanges.end() ||
      profile.exhausted(state_->pool) != nullptr) {
    return false;
  }
  const auto isRival = [&](const Account* other) {
    return other != nullptr && other != profile.account && other->running > 0 &&
           attempt.projection.staysBehind(*profile.account, attempt.weight, *other, 0);
  };
  if (owed || isRival(attempt.rival)) return true;
  for (const auto& entry : state_->accounts.active()) {
    attempt.rival = entry.second;
    if (isRival(attempt.rival)) return true;
  }
  return false;
}

ReservationPlan& RoomMaker::record(Attempt& attempt, const Forecast::Booking& booking) {
  const Profile& profile = *attempt.bucket.profile;
  const JobRange& range = attempt.waitingRange->second.jobs.range;
  const auto& prediction = state_->predict(attempt.bucket);
  const bool known = prediction && prediction->source != Prediction::Source::none;
  state_->plans.push_back({{range.cluster, range.first + attempt.offset},
                           profile.account,
                           booking.nodes,
                           booking.cpus,
                           attempt.promise.since,
                           now_,
                           Basis::limit,
                           known ? prediction->median : profile.limit});
  if (++attempt.offset == range.count) {
    ++attempt.waitingRange;
    attempt.offset = 0;
  }
  ++attempt.made;
  attempt.projection.add(*profile.account, attempt.weight);
  if (!profile.uses.empty())
    profile.countAsKept({.cpus = booking.cpus, .gpus = profile.leastHeld(state_->pool).gpus});
  return state_->plans.back();
}

void RoomMaker::reserveNode(Attempt& attempt, Node& node, const ReservationTerms& reservationTerms) {
  state_->pool.reserveNode(node, reservationTerms);
  if (node.free.cpus > 0 && !reservationTerms.spare.covers(node.free)) attempt.promise.costly = true;
}

// Where no limit says when a node will be free, estimates come and go, and following them would waste the
// wait. So such a node is counted on first, for as many of its jobs as have to end to make room.
std::vector<const Allocation*> RoomMaker::partlyDrained(const Attempt& attempt) const {
  const Autocluster& autocluster = attempt.bucket.autocluster();
  const auto byEnd = [](const Allocation* allocation) {
    return std::pair(allocation->job->expected, allocation->job->serial);
  };
  const auto isUnlimited = [](const Allocation* allocation) { return allocation->job->limit == never; };
  std::vector<const Allocation*> awaited;
  for (const auto& reservedNodes : earlier_->termsByNode) {
    const Node* node = reservedNodes.first;
    if (!node->partlyDrained || !attempt.usable.contains(node->id) ||
        std::ranges::none_of(node->allocations, isUnlimited))
      continue;
    Amounts room = node->free;
    const auto isEnough = [&](const Part& part) {
      return part.slotsIn(*node, room, When::later) >= std::clamp<std::int64_t>(part.perNode, 1, part.slots);
    };
    if (std::ranges::any_of(autocluster.parts, isEnough)) continue;
    std::vector<const Allocation*> allocations = node->allocations;
    std::ranges::sort(allocations, {}, byEnd);
    for (auto allocation = allocations.begin();
         allocation != allocations.end() && std::ranges::none_of(autocluster.parts, isEnough); ++allocation) {
      room += (*allocation)->amounts;
      awaited.push_back(*allocation);
    }
  }
  std::ranges::stable_sort(awaited, {}, byEnd);
  return awaited;
}

// Until when others may use the room of the plan that was recorded last.
ReservationTerms RoomMaker::termsFor(Attempt& attempt, const Forecast::Booking& booking) const {
  const auto lastEndBefore = [&](std::uint64_t serial) {
    Time last = Time::min();
    for (const Allocation* allocation : booking.awaited) {
      if (allocation->job->serial < serial) last = std::max(last, allocation->job->expected);
    }
    return last;
  };
  Promise& promise = attempt.promise;
  ReservationTerms terms{state_->plans.back().start, lastEndBefore(promise.serial)};
  terms.byLimitsAlone =
      terms.byGuess != Time::min() && std::ranges::all_of(booking.awaited, [&](const Allocation* allocation) {
        return allocation->job->serial >= promise.serial || allocation->job->basis == Basis::limit;
      });
  if (!state_->isFairShare()) return terms;
  Time endOfRound = lastEndBefore(std::max(promise.serial, promise.roundSerial));
  if (endOfRound == Time::min() && attempt.made == 1 && promise.round < roundsOfGuesses) {
    ++promise.round;
    promise.roundSerial = state_->running.nextSerial();
    endOfRound = terms.byLimit;
  }
  if (endOfRound == Time::min()) return terms;
  // No job is let in only to be evicted.
  const Duration tolerance = std::min(toleranceOf(*state_, attempt.bucket, now_),
                                      state_->config.scheduling.overrunGrace.value_or(Duration::max()));
  terms.bySafeGuess = std::max(endOfRound, now_ + tolerance);
  return terms;
}

void RoomMaker::drain(Attempt& attempt) {
  const Autocluster& autocluster = attempt.bucket.autocluster();

  Forecast forecast(state_->pool, autocluster, attempt.usable);
  Ends ends(state_->pool, state_->running, forecast, attempt.promise.serial, partlyDrained(attempt));
  ReservationTerms terms;
  do {
    std::optional<Layout> layout;
    while (!(layout = forecast.choose(ends.doubtful())) && ends.releaseNext(!autocluster.isSingleSlot())) {
    }
    if (!layout) break;
    const Forecast::Booking booking = forecast.book(*layout);
    if (const Time start = expectedStart(booking, now_);
        meetsWindow(booking, *state_, attempt.bucket, start)) {
      if (attempt.made > 0) break;
      if (avoidWindows(attempt, start)) drain(attempt);
      return;
    }
    ReservationPlan& plan = record(attempt, booking);
    for (const Allocation* allocation : booking.awaited) {
      const RunningJob& job = *allocation->job;
      plan.start = std::max(plan.start, job.expected);
      plan.basis = std::max(plan.basis, job.basis);
      attempt.overtaken = attempt.overtaken || (attempt.made == 1 && job.serial >= firstSerial_);
    }
    terms = termsFor(attempt, booking);
    for (Node* node : booking.nodes) reserveNode(attempt, *node, terms.leaving(forecast.room(*node)));
    evictOverruns(booking, plan.job);
    if (attempt.waitingRange == attempt.bucket.waitingRanges.end() || !state_->isFairShare()) break;
    displace(booking, attempt.projection);
  } while (!isSmall(autocluster, state_->pool) && warrantsMore(attempt, false));

  if (attempt.made == 1 && state_->plans.back().basis != Basis::limit && !isSmall(autocluster, state_->pool))
    hedge(attempt, forecast, ends, terms);
  attempt.promise.planning = {now_, ends.effort() + forecast.effort(), state_->pool.version(),
                              state_->pool.freeCpus()};
}

void RoomMaker::hedge(Attempt& attempt, Forecast& forecast, Ends& ends, const ReservationTerms& terms) {
  for (int hedges = hedgesFor(attempt.promise, now_); hedges > 0; --hedges) {
    std::optional<Layout> layout;
    while (!(layout = forecast.chooseAnotherNode()) && ends.releaseNext(false)) {
    }
    if (!layout) return;
    Node& node = *forecast.book(*layout).nodes.front();
    reserveNode(attempt, node, terms.leaving(forecast.room(node)));
    state_->plans.back().nodes.push_back(&node);
  }
}

// Only once nothing else stands in the reserved job's way.
void RoomMaker::evictOverruns(const Forecast::Booking& booking, JobId reserved) {
  const auto& grace = state_->config.scheduling.overrunGrace;
  if (!grace) return;
  Time due = Time::min();
  for (const Allocation* allocation : booking.awaited) {
    if (allocation->job->dueOut == never) return;
    due = std::max(due, allocation->job->dueOut + *grace);
  }
  if (now_ < due) {
    nextReview_ = std::min(nextReview_, due);
    return;
  }
  for (const Allocation* allocation : booking.awaited) {
    evict(*allocation->job,
          fmt::format("it was backfilled on a guess, and has delayed job {} by overrun_grace ({})",
                      reserved.text(), formatDuration(*grace)));
  }
}

void RoomMaker::evict(Attempt& attempt) {
  const Account& account = attempt.bucket.account();
  const Outlook afterGrace = state_->outlook(attempt.bucket, now_ + state_->config.killGrace);
  Forecast forecast(state_->pool, attempt.bucket.autocluster(), usableFor(attempt.bucket, afterGrace));
  for (const auto& entry : state_->running.evicted()) forecast.release(*entry.second);
  Victims victims(*state_, attempt.bucket, attempt.projection, now_);
  std::unordered_map<const Node*, std::vector<const Allocation*>> spared;
  do {
    std::optional<Layout> layout = forecast.choose(true);
    for (const RunningJob* job = nullptr; !layout && (job = victims.next()) != nullptr;
         layout = forecast.choose(true)) {
      forecast.release(*job);
    }
    if (!layout) break;
    const Forecast::Booking booking = forecast.book(*layout);
    const auto needed = neededVictims(booking, forecast, spared, now_);
    if (!victims.mayGo(needed, attempt.weight)) break;

    ReservationPlan& plan = record(attempt, booking);
    plan.evicting = true;
    plan.start = now_ + state_->config.killGrace;
    for (RunningJob* job : needed) {
      attempt.projection.add(job->account(), -job->weight);
      evict(*job,
            fmt::format(
                "to make room for job {} of {} (priority {:.2f}, holding {:.0f}); {} has priority {:.2f} "
                "and held {:.0f} CPUs' worth",
                plan.job.text(), account.user, account.priority(), account.held, job->account().user,
                job->account().priority(), job->account().held));
    }
    for (Node* node : booking.nodes) {
      Amounts spare = forecast.room(*node);
      for (const Allocation* allocation : spared[node]) spare -= allocation->amounts;
      reserveNode(attempt, *node, {now_, Time::min(), spare});
    }
  } while (warrantsMore(attempt, attempt.made < attempt.bucket.owed));
  nextReview_ = std::min(nextReview_, victims.nextRetirement());
}

void RoomMaker::evict(RunningJob& job, const std::string& reason) {
  if (job.evicted) return;
  state_->running.evict(job);
  decisions_->evictions.push_back({job.id, state_->config.killGrace, reason});
  if (!state_->running.isDetailed()) return;
  decisions_->log.push_back(fmt::format("evict {} of {} after {}: {}", job.id.text(), job.account().user,
                                        formatDuration(now_ - job.started), reason));
}

void RoomMaker::log(const Attempt& attempt, std::string_view why) {
  std::vector<std::string> nodes;
  const auto first = state_->plans.end() - static_cast<std::ptrdiff_t>(attempt.made);
  for (auto plan = first; plan != state_->plans.end(); ++plan) {
    for (const Node* node : plan->nodes) nodes.push_back(node->name);
  }
  decisions_->log.push_back(
      fmt::format("reserve {} for {}{} of {}: {} and does not fit; these nodes are free soonest, in about {}",
                  foldNodeList(std::move(nodes)), first->job.text(),
                  attempt.made > 1 ? fmt::format(" and {} more", attempt.made - 1) : "", first->account->user,
                  why, formatDuration(first->start - now_)));
}

}  // namespace gangway::policy
