// The one start that the policy promises, which "gangway why" gives as "at the latest".
//
// A reservation alone promises nothing: it is made afresh in each pass, a more deserving job may take it, and
// jobs are let onto its nodes on guesses. A guarantee stands beside it. It is given to a long overdue job
// that has the first reservation, once declared limits ensure its room. From then on the job is tried first
// in each pass, and that room goes only to jobs whose limits end in time, whatever else the pass decides.
//
// None is given to a job that has unlike parts, comes under a cap or a concurrency limit, has a match that
// depends on the time, or has no limit while its nodes have a window ahead; nor under "easy" or "fcfs". The
// promised time is the last limit in its way, plus kill_grace and a minute.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/policy/reports.hpp"

namespace gangway::policy {

struct Bucket;
struct Node;
struct State;

struct Guarantee {
  struct Share {
    // Null until the node of a restored guarantee is back. Only then is `awaitedNode` set.
    Node* node = nullptr;
    std::int64_t slots = 0;
    std::string awaitedNode;

    const std::string& nodeName() const;
  };

  JobId job;
  // When the last job in its way reaches its limit.
  Time freeBy;
  // In the order of their nodes' names.
  std::vector<Share> shares;
  Time made;
  // After a restart its nodes and its job come back one by one. Until this time their absence does not end
  // it.
  std::optional<Time> awaitedUntil;
};

// Twice overdue_after. A guarantee ends backfill on guesses, and given to every overdue job, it would slow
// short jobs down by a tenth.
Duration waitBeforeGuarantee(const State& state);

// Begins a pass. Ends a guarantee that cannot be kept, as when one of its nodes has failed, or else gives its
// job's bucket. Null also while a restored guarantee is awaited.
Bucket* reviewGuarantee(State& state, Time now);
// Reserves the guaranteed room. Call it once the job has been tried, and before any other job is.
void protectGuarantee(State& state);
// Ends a pass. Gives a guarantee if there is none, or moves it to the reserved nodes if that is no later.
void renewGuarantee(State& state, Time now);

// The reservations of the last pass, with what is promised.
std::vector<Reservation> reportReservations(const State& state);

}  // namespace gangway::policy
