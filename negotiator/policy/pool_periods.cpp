// The part of Pool that keeps the advance reservations, and each node's list of them.
#include <algorithm>
#include <utility>

#include "negotiator/policy/pool.hpp"

namespace gangway::policy {

const LiveReservation* Node::reservationInTheWay(const Outlook& job) const {
  const Time gone = job.goneBy();
  for (const LiveReservation* reservation : advanceReservations) {
    if (gone <= reservation->next.from) break;
    if (job.isAdmittedTo(*reservation)) continue;
    if (job.now < reservation->next.until) return reservation;
    if (const auto later = reservation->terms.periodAt(job.now); later && later->from < gone)
      return reservation;
  }
  return nullptr;
}

void Pool::linkAdvanceReservations(Node& node) {
  node.advanceReservations.clear();
  for (const auto& [name, reservation] : advanceReservations_) {
    if (reservation.terms.nodes.contains(node.name)) node.advanceReservations.push_back(&reservation);
  }
  std::ranges::stable_sort(node.advanceReservations, {},
                           [](const LiveReservation* one) { return one->next.from; });
}

void Pool::relink(const std::set<std::string>& names, Time now) {
  for (const std::string& name : names) {
    Node* node = find(name);
    if (node == nullptr) continue;
    linkAdvanceReservations(*node);
    updateService(*node, now);
  }
}

void Pool::addAdvanceReservation(AdvanceReservation reservation, Time now) {
  removeAdvanceReservation(reservation.name, now);
  const auto period = reservation.periodAt(now);
  if (!period) return;
  LiveReservation& live = advanceReservations_[reservation.name];
  live = {++lastReservationId_, std::move(reservation), *period, period->from <= now};
  relink(live.terms.nodes, now);
  nextPeriodChange_ = now;
}

bool Pool::removeAdvanceReservation(const std::string& name, Time now) {
  const auto removed = advanceReservations_.extract(name);
  if (removed) relink(removed.mapped().terms.nodes, now);
  return !removed.empty();
}

Time Pool::advancePeriods(Time now) {
  if (now < nextPeriodChange_) return nextPeriodChange_;
  nextPeriodChange_ = never;
  std::set<std::string> touched;
  for (auto at = advanceReservations_.begin(); at != advanceReservations_.end();) {
    LiveReservation& live = at->second;
    const auto period = live.terms.periodAt(now);
    const bool inForce = period && period->from <= now;
    if (period != live.next || inForce != live.inForce)
      touched.insert(live.terms.nodes.begin(), live.terms.nodes.end());
    if (!period) {
      at = advanceReservations_.erase(at);
      continue;
    }
    live.next = *period;
    live.inForce = inForce;
    nextPeriodChange_ = std::min(nextPeriodChange_, inForce ? period->until : period->from);
    ++at;
  }
  relink(touched, now);
  return nextPeriodChange_;
}

}  // namespace gangway::policy
