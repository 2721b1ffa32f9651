#include "negotiator/policy/guarantee.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "negotiator/policy/layout.hpp"
#include "negotiator/policy/state.hpp"

namespace gangway::policy {
namespace {

// A job keeps its slots beyond its limit: for kill_grace, and while its files come and go.
Time latestStart(const State& state, Time freeBy) {
  constexpr Duration transferAllowance = std::chrono::minutes(1);
  return freeBy + state.config.killGrace + transferAllowance;
}

// Whether room is all that the job waits for, and enough room always holds it.
bool dependsOnRoomAlone(const Profile& profile) {
  return profile.autocluster->parts.size() == 1 && !profile.autocluster->isVolatile &&
         !profile.sharesLimits() && (profile.uses.empty() || profile.autocluster->parts.front().isPlain());
}

// What the node is sure to have free at that time.
Amounts assuredRoom(const Node& node, Time time) {
  Amounts room = node.free;
  for (const Allocation* allocation : node.allocations) {
    if (allocation->job->limit <= time) room += allocation->amounts;
  }
  return room;
}

// Only by the job's limit, since a guess may change before it starts.
bool surelyClearsWindow(const Node& node, const Profile& profile, Time start) {
  const auto endsBy = [&](Time time) { return profile.limit && start + *profile.limit <= time; };
  const auto clears = [&](const LiveReservation* reservation) {
    return endsBy(reservation->next.from) || std::ranges::binary_search(profile.admittedTo, reservation->id);
  };
  return (!node.drain || endsBy(node.drain->from)) && std::ranges::all_of(node.advanceReservations, clears);
}

bool canBeKept(const State& state, const Guarantee& guarantee, const Profile& profile, Time now) {
  const Time latest = latestStart(state, guarantee.freeBy);
  if (now > latest || !dependsOnRoomAlone(profile)) return false;
  const Part& part = profile.autocluster->parts.front();
  Tally tally(part);
  for (const auto& [name, slots] : guarantee.slots) {
    const Node* node = state.pool.find(name);
    if (node == nullptr || !node->inService || !surelyClearsWindow(*node, profile, latest) ||
        part.slotsIn(*node, assuredRoom(*node, guarantee.freeBy), When::later) < slots) {
      return false;
    }
    tally.count(slots);
  }
  return tally.suffices();
}

// The first of the running jobs' limits at which the part fits those nodes.
std::optional<Time> firstAssuredFit(const Part& part, const std::vector<Node*>& nodes) {
  const auto fitsAt = [&](Time time) {
    Tally tally(part);
    for (const Node* node : nodes) tally.count(part.slotsIn(*node, assuredRoom(*node, time), When::later));
    return tally.suffices();
  };
  if (!fitsAt(never - Duration(1))) return std::nullopt;
  std::vector<Time> limits;
  for (const Node* node : nodes) {
    for (const Allocation* allocation : node->allocations) limits.push_back(allocation->job->limit);
  }
  std::ranges::sort(limits);
  const auto first = std::ranges::partition_point(limits, [&](Time limit) { return !fitsAt(limit); });
  return first == limits.end() || *first == never ? std::nullopt : std::optional(*first);
}

std::optional<Guarantee> guaranteeOf(const State& state, const ReservationPlan& plan,
                                     const Autocluster& autocluster, Time now) {
  const auto freeBy = firstAssuredFit(autocluster.parts.front(), plan.nodes);
  if (!freeBy) return std::nullopt;
  std::vector<Offer> offers;
  offers.reserve(plan.nodes.size());
  for (Node* node : plan.nodes) offers.push_back({node, assuredRoom(*node, *freeBy)});
  const auto layout = layOut(autocluster, std::move(offers), When::later, state.pool);
  if (!layout) return std::nullopt;
  Guarantee guarantee{.job = plan.job, .freeBy = *freeBy, .made = now};
  for (const Allotment& allotment : *layout) guarantee.slots[allotment.node->name] += allotment.slots;
  return guarantee;
}

bool isDueAGuarantee(const State& state, const Bucket& bucket, Time now) {
  return state.isOverdue(bucket, now) && now - bucket.first().since >= waitBeforeGuarantee(state);
}

}  // namespace

Duration waitBeforeGuarantee(const State& state) {
  return 2 * state.config.scheduling.overdueAfter;
}

Bucket* reviewGuarantee(State& state, Time now) {
  if (!state.guarantee) return nullptr;
  Guarantee& guarantee = *state.guarantee;
  Bucket* bucket = state.backlog.bucketOf(guarantee.job);
  if (bucket != nullptr && canBeKept(state, guarantee, *bucket->profile, now)) {
    guarantee.awaitedUntil.reset();
    return bucket;
  }
  if (!(guarantee.awaitedUntil > now) || state.running.jobs().contains(guarantee.job))
    state.guarantee.reset();
  return nullptr;
}

void protectGuarantee(State& state) {
  if (!state.guarantee) return;
  const Guarantee& guarantee = *state.guarantee;
  const Bucket* bucket = state.backlog.bucketOf(guarantee.job);
  if (bucket == nullptr && !guarantee.awaitedUntil) return state.guarantee.reset();
  for (const auto& [name, slots] : guarantee.slots) {
    Node* node = state.pool.find(name);
    if (node == nullptr) continue;
    ReservationTerms reservationTerms{.byLimit = guarantee.freeBy, .byGuess = Time::min()};
    if (!guarantee.awaitedUntil) {
      reservationTerms.spare = assuredRoom(*node, guarantee.freeBy);
      reservationTerms.spare -= bucket->autocluster().parts.front().taken(*node, slots, When::later);
    }
    state.pool.reserveNode(*node, reservationTerms);
  }
}

void renewGuarantee(State& state, Time now) {
  // In a large pool passes come hundreds of times a second.
  constexpr Duration pause = std::chrono::seconds(1);
  if (state.plans.empty() || state.plans.front().evicting) return;
  const ReservationPlan& plan = state.plans.front();
  const Bucket* bucket = state.backlog.bucketOf(plan.job);
  if (bucket == nullptr || !dependsOnRoomAlone(*bucket->profile)) return;
  const auto& old = state.guarantee;
  if (old ? old->job != plan.job || now < old->made + pause : !isDueAGuarantee(state, *bucket, now)) return;
  auto next = guaranteeOf(state, plan, bucket->autocluster(), now);
  if (next && (!old || next->freeBy <= old->freeBy) && canBeKept(state, *next, *bucket->profile, now))
    state.guarantee = std::move(next);
}

std::vector<Reservation> reportReservations(const State& state) {
  std::vector<Reservation> all;
  for (const ReservationPlan& plan : state.plans) {
    if (state.backlog.waitingRangeOf(plan.job) != nullptr) all.push_back(plan.report());
  }
  if (!state.guarantee || state.guarantee->awaitedUntil) return all;
  const Guarantee& guarantee = *state.guarantee;
  const Bucket* bucket = state.backlog.bucketOf(guarantee.job);
  if (bucket == nullptr) return all;
  auto reserved = std::ranges::find(all, guarantee.job, &Reservation::job);
  // As when an earlier job of its cluster has been requeued, and now has the bucket's reservation.
  if (reserved == all.end()) {
    reserved = all.insert(all.begin(), {.job = guarantee.job,
                                        .user = bucket->account().user,
                                        .cpus = bucket->autocluster().demand.cpus,
                                        .since = guarantee.made,
                                        .start = never,
                                        .length = bucket->profile->limit});
  }
  if (reserved->start > guarantee.freeBy) {
    reserved->start = guarantee.freeBy;
    reserved->basis = Basis::limit;
    reserved->nodes.clear();
    for (const auto& [name, slots] : guarantee.slots) reserved->nodes.push_back(name);
  }
  reserved->latest = latestStart(state, guarantee.freeBy);
  return all;
}

}  // namespace gangway::policy
