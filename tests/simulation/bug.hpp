// Bugs that can be planted, to show that the simulation finds them. Each lies in the wiring between the real
// parts, where it withholds or falsifies what one tells another, so the product has no switch for any.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tests/simulation/witness.hpp"

namespace gangway::simulation {

enum class Bug : std::uint8_t {
  none,
  // Fencing.
  unfencedWrites,      // the store takes a deposed leader's batches
  unprovenRenewals,    // a leader grants leases without knowing that it still leads
  epochIgnored,        // agents follow a leader of any epoch
  epochForgotten,      // an agent's restart forgets the epoch
  longLeaseForgotten,  // a leader with a shorter lease does not wait out its predecessor's
  // Acknowledgement.
  answerBeforeCommit,  // a submit is acknowledged before it is stored
  ordersBeforeCommit,  // starts and Forgets leave before their batch is stored
  tokenDropped,        // a repeated submit is not recognized
  // Reconciliation.
  runningOmitted,   // Hello leaves out the attempts that run
  sameIncarnation,  // a new keeper passes for the old one
  lapseIgnored,     // what was being prepared when the lease ran out starts under the next lease
  staleHelloTaken,  // the Hello of an abandoned connection passes for the newest
  endsUnreported,   // ends are told only in Hello
  renewalEchoes,    // a renewal counts again a while after it came, so a dead node is noticed late
  // Freezing.
  leaseThaws,        // a new lease thaws all that the keeper has frozen
  stopThaws,         // a frozen job is thawed to get its signal
  thawWithoutLease,  // a keeper obeys a Thaw that comes after its lease has ended
  lapseKills,        // the lease's end kills
  freezeUntold,      // the negotiator is not told what is frozen
  frozenTimeCounts,  // a node reports frozen time as run time
};

struct NamedBug {
  std::string_view name;
  Bug bug;
  // One that it breaks.
  Promise promise;
};

inline constexpr std::array<NamedBug, 20> bugs{{
    {"unfenced-writes", Bug::unfencedWrites, Promise::endsOnce},
    {"unproven-renewals", Bug::unprovenRenewals, Promise::neverTwiceAtOnce},
    {"epoch-ignored", Bug::epochIgnored, Promise::neverTwiceAtOnce},
    {"epoch-forgotten", Bug::epochForgotten, Promise::neverTwiceAtOnce},
    {"long-lease-forgotten", Bug::longLeaseForgotten, Promise::neverTwiceAtOnce},
    {"answer-before-commit", Bug::answerBeforeCommit, Promise::neverLost},
    {"orders-before-commit", Bug::ordersBeforeCommit, Promise::endsOnce},
    {"token-dropped", Bug::tokenDropped, Promise::endsOnce},
    {"running-omitted", Bug::runningOmitted, Promise::neverTwiceAtOnce},
    {"same-incarnation", Bug::sameIncarnation, Promise::endsOnce},
    {"lapse-ignored", Bug::lapseIgnored, Promise::neverTwiceAtOnce},
    {"stale-hello-taken", Bug::staleHelloTaken, Promise::neverTwiceAtOnce},
    {"ends-unreported", Bug::endsUnreported, Promise::runningIsRunning},
    {"renewal-echoes", Bug::renewalEchoes, Promise::runningIsRunning},
    {"lease-thaws", Bug::leaseThaws, Promise::neverTwiceAtOnce},
    {"stop-thaws", Bug::stopThaws, Promise::neverTwiceAtOnce},
    {"thaw-without-lease", Bug::thawWithoutLease, Promise::neverTwiceAtOnce},
    {"lapse-kills", Bug::lapseKills, Promise::outageIsFree},
    {"freeze-untold", Bug::freezeUntold, Promise::allEnds},
    {"frozen-time-counts", Bug::frozenTimeCounts, Promise::outageIsFree},
}};

}  // namespace gangway::simulation
