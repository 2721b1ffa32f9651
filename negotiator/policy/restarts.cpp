#include "negotiator/policy/restarts.hpp"

#include <utility>

#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/state.hpp"

namespace gangway::policy {

void noteRestart(State& state, const Jobs& jobs) {
  if (!jobs.changes || jobs.changes->find(attr::keptNodes) == nullptr) return;
  Restart restart{.keptUntil =
                      Time(std::chrono::seconds(attr::lastVacateTime.of(*jobs.changes))) + survivorsKeptFor};
  for (const std::string& node : split(attr::keptNodes.of(*jobs.changes), ",")) ++restart.slots[node];
  state.restarts[jobs.range.front()] = std::move(restart);
}

void keepSurvivors(State& state, const Restart& restart, Bucket& bucket) {
  for (const auto& [name, slots] : restart.slots) {
    Node* node = state.pool.find(name);
    if (node == nullptr || !node->inService) continue;
    ReservationTerms terms{.byLimit = Time::min(), .byGuess = Time::min(), .spare = node->free};
    terms.spare -= bucket.autocluster().parts.front().taken(*node, slots, When::later);
    terms.spare.raiseTo({});
    state.pool.reserveNode(*node, terms);
  }
}

}  // namespace gangway::policy
