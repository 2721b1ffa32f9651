// Nodes that an admin keeps for named users for a time (docs/site-rules.md#reservations). To all other jobs,
// each period of it is like a maintenance window.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "core/text/quantities.hpp"

namespace gangway {

struct Period {
  Time from;
  Time until;

  bool operator==(const Period&) const = default;
};

struct AdvanceReservation {
  std::string name;
  std::set<std::string> nodes;
  // Whose jobs may run there: users and Unix groups, and accounting groups.
  std::set<std::string> users;
  std::set<std::string> groups;
  Period first;
  // It comes again each week at the same time of day, by the negotiator's time zone. The period is then
  // shorter than a week.
  bool weekly = false;
  // No later period begins.
  std::optional<Time> lastStart;
  Time made;

  // The period that is in force at that time, or else the next.
  std::optional<Period> periodAt(Time time) const;
  // The first time from `now` on at which both are in force, whatever their nodes.
  std::optional<Time> firstOverlap(const AdvanceReservation& other, Time now) const;
};

namespace policy {

// An advance reservation that has a period left.
struct LiveReservation {
  // Never given twice by one pool.
  std::uint32_t id = 0;
  AdvanceReservation terms;
  // As of the last Pool::advance().
  Period next;
  bool inForce = false;
};

}  // namespace policy
}  // namespace gangway
