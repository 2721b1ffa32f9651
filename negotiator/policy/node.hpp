// A node as the policy sees it: one partitionable slot.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/topology/carver.hpp"
#include "negotiator/policy/advance_reservation.hpp"
#include "negotiator/policy/amounts.hpp"
#include "negotiator/policy/reports.hpp"

namespace gangway::policy {

inline constexpr Time never = Time::max();

struct Node;
struct RunningJob;

// All that one job holds on one node.
struct Allocation {
  RunningJob* job = nullptr;
  Node* node = nullptr;
  Amounts amounts;
  Binding binding;
};

// When a job would end if it started now.
struct Outlook {
  Time now;
  Time limit = never;
  // By Prediction::guess and Prediction::safeGuess.
  Time guess = never;
  Time safeGuess = never;
  // The job has no limit, and its program has not run before.
  bool blind = false;
  // Profile::admittedTo.
  std::span<const std::uint32_t> admittedTo;

  bool isAdmittedTo(const LiveReservation& reservation) const {
    return std::ranges::binary_search(admittedTo, reservation.id);
  }
  // What a maintenance window counts on. A job with no limit whose program has not run before is given a day.
  Time goneBy() const {
    return limit != never ? limit : safeGuess != never && !blind ? safeGuess : now + std::chrono::hours(24);
  }
};

// What a reservation leaves of a node to other jobs.
struct ReservationTerms {
  // A job whose limit or guess ends by then may take whatever is free.
  Time byLimit;
  Time byGuess;
  // What the reserved job will not need. Any job may take it.
  Amounts spare;
  // A job whose safe guess ends by then may take whatever is free, too.
  Time bySafeGuess = Time::min();
  // All the jobs that were in the way before the reservation have limits. So sure a start is not staked on a
  // blind guess.
  bool byLimitsAlone = false;

  bool lets(const Outlook& job) const {
    if (job.limit <= byLimit) return true;
    return !(job.blind && byLimitsAlone) && (job.guess <= byGuess || job.safeGuess <= bySafeGuess);
  }
  ReservationTerms leaving(const Amounts& room) const {
    return {byLimit, byGuess, room, bySafeGuess, byLimitsAlone};
  }
};

// The members that a pass reads of each node of a reservation come first, and share a few cache lines.
struct alignas(64) Node {
  // Dense, and fixed for the node's life.
  std::uint32_t id = 0;
  // Up, healthy, and not within a drain.
  bool inService = false;
  // Whether it has GPUs or custom resources, which plain jobs should leave reachable.
  bool special = false;
  // A job has ended under a reservation and none has started since: giving the reservation up would waste the
  // wait.
  bool partlyDrained = false;
  bool up = false;
  // Where a Forecast keeps this node.
  std::size_t forecastIndex = 0;
  // Pool::version() when the ad was made.
  std::uint64_t adVersion = 0;
  Amounts free;

  // As the last pass left it.
  std::optional<ReservationTerms> reservationTerms;
  std::vector<const Allocation*> allocations;
  // Rises with the name.
  std::int64_t order = 0;
  // The serial number of the last job to start here.
  std::uint64_t lastStart = 0;
  // Into Pool::switches().
  std::uint32_t leaf = 0;

  // In the order of their next periods.
  std::vector<const LiveReservation*> advanceReservations;
  // The node's present or next time out of service, which may consist of several drains.
  std::optional<Drain> drain;
  // Why it has taken itself out, if it has.
  std::string unhealthyReason;

  std::string name;
  std::shared_ptr<const Carver> hardware;
  // As jobs see it: Cpus, Memory and the like are those of the idle node, so that a match does not depend on
  // the load and can be waited for.
  std::shared_ptr<const classad::Ad> ad;
  Amounts total;
  FreeSet freeSet;

  // A window is a drain, or a period of an advance reservation that is for others.
  bool hasWindows() const { return drain || !advanceReservations.empty(); }
  bool clearsDrain(const Outlook& job) const { return !drain || job.goneBy() <= drain->from; }
  // The first that the job would run into. The job may start later than now.
  const LiveReservation* reservationInTheWay(const Outlook& job) const;
  // Whether a job that starts now is out of the way of all windows.
  bool clearsWindow(const Outlook& job) const {
    return clearsDrain(job) && (advanceReservations.empty() || reservationInTheWay(job) == nullptr);
  }
};

}  // namespace gangway::policy
