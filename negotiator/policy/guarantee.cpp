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
[[gnu::always_inline]] inline Amounts assuredRoom(const Node& node, Time time) {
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
  for (const auto& [node, slots, awaited] : guarantee.shares) {
    if (node == nullptr || !node->inService ||
        (node->hasWindows() && !surelyClearsWindow(*node, profile, latest)) ||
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
  std::vector<Time> limits;
  for (const Node* node : nodes) {
    for (const Allocation* allocation : node->allocations) {
      const Time limit = allocation->job->limit;
      if (limit != never && (limits.empty() || limits.back() != limit)) limits.push_back(limit);
    }
  }
  if (limits.empty()) return std::nullopt;
  // A reservation has few nodes to spare, so this is nearly always the one.
  const Time last = std::ranges::max(limits);
  if (!fitsAt(last - Duration(1))) return fitsAt(last) ? std::optional(last) : std::nullopt;
  std::ranges::sort(limits);
  return *std::ranges::partition_point(limits, [&](Time limit) { return !fitsAt(limit); });
}

// Where the part's slots go on those nodes at that time, at which they fit.
std::optional<Layout> assuredLayout(const Autocluster& autocluster, const std::vector<Node*>& nodes,
                                    Time time, const Pool& pool) {
  const Part& part = autocluster.parts.front();
  if (part.isPlain() && part.perNode == 0) {
    Layout all;
    all.reserve(nodes.size());
    std::int64_t room = 0;
    for (Node* node : nodes) {
      const std::int64_t slots = part.slotsIn(*node, assuredRoom(*node, time), When::later);
      if (slots > 0) all.emplace_back(node, 0, slots);
      room += slots;
    }
    // There is nothing to choose.
    if (room == part.slots) return all;
  }
  std::vector<Offer> offers;
  offers.reserve(nodes.size());
  for (Node* node : nodes) offers.push_back({node, assuredRoom(*node, time)});
  return layOut(autocluster, std::move(offers), When::later, pool);
}

// Nothing if it would be later than the present one.
std::optional<Guarantee> guaranteeOf(const State& state, const ReservationPlan& plan,
                                     const Autocluster& autocluster, Time now) {
  const auto freeBy = firstAssuredFit(autocluster.parts.front(), plan.nodes);
  if (!freeBy || (state.guarantee && *freeBy > state.guarantee->freeBy)) return std::nullopt;
  auto layout = assuredLayout(autocluster, plan.nodes, *freeBy, state.pool);
  if (!layout) return std::nullopt;
  // A job's nodes come in order, so the layout is a few sorted stretches.
  std::ranges::stable_sort(*layout, {}, [](const Allotment& allotment) { return allotment.node->order; });
  Guarantee guarantee{.job = plan.job, .freeBy = *freeBy, .made = now};
  guarantee.shares.reserve(layout->size());
  for (const Allotment& allotment : *layout) guarantee.shares.emplace_back(allotment.node, allotment.slots);
  return guarantee;
}

bool isDueAGuarantee(const State& state, const Bucket& bucket, Time now) {
  return state.isOverdue(bucket, now) && now - bucket.first().since >= waitBeforeGuarantee(state);
}

}  // namespace

const std::string& Guarantee::Share::nodeName() const {
  return node != nullptr ? node->name : awaitedNode;
}

Duration waitBeforeGuarantee(const State& state) {
  return 2 * state.config.scheduling.overdueAfter;
}

Bucket* reviewGuarantee(State& state, Time now) {
  if (!state.guarantee) return nullptr;
  Guarantee& guarantee = *state.guarantee;
  for (Guarantee::Share& share : guarantee.shares) {
    if (share.node == nullptr) share.node = state.pool.find(share.awaitedNode);
  }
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
  for (const auto& [node, slots, awaited] : guarantee.shares) {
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
  if (next && canBeKept(state, *next, *bucket->profile, now)) state.guarantee = std::move(next);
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
    for (const Guarantee::Share& share : guarantee.shares) reserved->nodes.push_back(share.nodeName());
  }
  reserved->latest = latestStart(state, guarantee.freeBy);
  return all;
}

}  // namespace gangway::policy
