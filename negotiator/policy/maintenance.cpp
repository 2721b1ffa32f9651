#include "negotiator/policy/maintenance.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "negotiator/policy/layout.hpp"

namespace gangway::policy {
namespace {

// Each costs a look at every node.
constexpr std::size_t mostWindowEndsTried = 32;

// When the running jobs are expected to have left room for each part, were no other job to start.
Time soonestRoom(const State& state, const Autocluster& autocluster, Time now) {
  std::vector<Tally> tallies(autocluster.parts.begin(), autocluster.parts.end());
  std::vector<Amounts> rooms;
  const auto count = [&](const Node& node, std::int64_t sign) {
    for (std::size_t part = 0; node.inService && part < tallies.size(); ++part)
      tallies[part].count(autocluster.parts[part].slotsIn(node, rooms[node.id], When::later), sign);
  };
  for (const Node& node : state.pool.nodes()) {
    rooms.push_back(node.free);
    count(node, 1);
  }
  Time time = now;
  for (const auto& [key, job] : state.running.byExpectedEnd()) {
    if (std::ranges::all_of(tallies, &Tally::suffices)) break;
    time = std::max(time, job->expected);
    for (const Allocation& allocation : job->allocations) {
      count(*allocation.node, -1);
      rooms[allocation.node->id] += allocation.amounts;
      count(*allocation.node, 1);
    }
  }
  return time;
}

// Whether the pool, were it idle, could hold the job from `start` until it is gone.
bool fitsBetweenWindows(const State& state, Bucket& bucket, Time start) {
  const Outlook outlook = state.outlook(bucket, start);
  return fitsIdle(bucket.autocluster(), state.pool, [&](const Node& node) {
    return node.up && node.unhealthyReason.empty() && state.pool.avoidsWindows(node, outlook);
  });
}

}  // namespace

std::optional<MaintenanceWait> maintenanceWait(const State& state, Bucket& bucket, Time now) {
  const Autocluster& autocluster = bucket.autocluster();
  const auto works = [](const Node& node) { return node.up && node.unhealthyReason.empty(); };
  if (!state.pool.hasWindows() || !fitsIdle(autocluster, state.pool, works)) return std::nullopt;
  const bool feasible = state.isFeasible(bucket.autocluster());
  const Time soonest = feasible ? soonestRoom(state, autocluster, now) : now;
  if (fitsBetweenWindows(state, bucket, soonest)) return std::nullopt;

  std::optional<MaintenanceWait> wait;
  std::set<Time> ends;
  const Outlook outlook = state.outlook(bucket, soonest);
  std::set<const LiveReservation*> reservations;
  for (const Node& node : state.pool.nodes()) {
    if (!node.hasWindows() || !works(node) || !autocluster.suits(node)) continue;
    for (const LiveReservation* reservation : node.advanceReservations) {
      if (outlook.isAdmittedTo(*reservation) || !reservations.insert(reservation).second) continue;
      const auto period = reservation->terms.periodAt(soonest);
      if (!period) continue;
      ends.insert(period->until);
      if (feasible && (!wait || period->from < wait->window.from))
        wait = MaintenanceWait{{reservation->terms.name, period->from, period->until}, std::nullopt, true};
    }
    if (!node.drain) continue;
    if (node.inService == feasible && (!wait || node.drain->from < wait->window.from))
      wait = MaintenanceWait{*node.drain};
    for (const Drain& drain : state.pool.drains().at(node.name)) {
      if (drain.until > soonest) ends.insert(*drain.until);
    }
  }
  auto end = ends.begin();
  for (std::size_t tried = 0; wait && end != ends.end() && tried < mostWindowEndsTried; ++tried, ++end) {
    if (!fitsBetweenWindows(state, bucket, *end)) continue;
    wait->notBefore = *end;
    break;
  }
  return wait;
}

std::optional<Time> lastStartBeforeWindow(const State& state, Bucket& bucket, const Reservation& reservation,
                                          Time now) {
  Time first = never;
  const Outlook outlook = state.outlook(bucket, now);
  for (const std::string& name : reservation.nodes) {
    const Node& node = *state.pool.find(name);
    if (node.drain) first = std::min(first, node.drain->from);
    for (const LiveReservation* ahead : node.advanceReservations) {
      if (!outlook.isAdmittedTo(*ahead)) first = std::min(first, ahead->next.from);
    }
  }
  if (first == never) return std::nullopt;
  return first - (outlook.goneBy() - now);
}

}  // namespace gangway::policy
