#include "negotiator/store/edits.hpp"

#include <algorithm>
#include <map>

#include "core/attributes/job_record.hpp"
#include "core/text/error.hpp"
#include "negotiator/queue/attempt_numbers.hpp"
#include "negotiator/store/charges.hpp"
#include "negotiator/store/records.hpp"
#include "negotiator/store/shared_states.hpp"
#include "negotiator/store/transition_log.hpp"

namespace gangway {
namespace {

const char* statementOf(Edit::Kind kind) {
  using enum Edit::Kind;
  switch (kind) {
    case addCluster:
      return "INSERT INTO clusters VALUES (?, ?, ?, ?, ?)";
    case eraseSpan:
      return "DELETE FROM spans WHERE cluster = ? AND first = ?";
    case eraseSpans:
      return "DELETE FROM spans WHERE cluster = ? AND first IN (SELECT value FROM json_each(?))";
    case putSpan:
    case putSpans:
      return "REPLACE INTO spans VALUES (?, ?, ?, ?)";
    case addRemovals:
      return "INSERT INTO history VALUES (NULL, ?, ?, ?, 2, ?)";
    case addEnd:
      return "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?)";
    case finishCluster:
      return "REPLACE INTO finished SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM spans WHERE cluster = ?1)";
    case eraseEnd:
      return "DELETE FROM history WHERE cluster = ? AND first = ?";
    case reopenCluster:
      return "DELETE FROM finished WHERE cluster = ?";
    case putNode:
      return "REPLACE INTO nodes VALUES (?, ?)";
    case eraseNode:
      return "DELETE FROM nodes WHERE name = ?";
    case addEvent:
      return "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    case eraseEvents:
      return "DELETE FROM events WHERE number <= ?";
    case eraseEventsOfHost:
      return "DELETE FROM events WHERE agent = ? AND number <= ?";
    case putFact:
      return "REPLACE INTO facts VALUES (?, ?)";
    case eraseFact:
      return "DELETE FROM facts WHERE key = ?";
    case putCounters:
      return "UPDATE counters SET epoch = ?, last_cluster = ?, last_event = ?, logged_event = ?, lease = ?";
    case putPolicy:
      return "REPLACE INTO policy VALUES (0, ?)";
    case putOrigin:
      return "UPDATE origin SET identity = ?, batch = ?";
    case clearQueue:
      return "DELETE FROM spans; DELETE FROM nodes; DELETE FROM events; DELETE FROM facts; "
             "DELETE FROM policy; DELETE FROM transitions";
    case mergeCluster:
      return "INSERT INTO clusters VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET record = "
             "excluded.record WHERE record = ''";
    case mergeEnd:
      return "INSERT INTO history SELECT NULL, ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS (SELECT 1 FROM history "
             "WHERE cluster = ?1 AND first = ?2)";
    case finishClusters:
      return "INSERT OR IGNORE INTO finished SELECT id, ? FROM clusters WHERE id NOT IN (SELECT cluster FROM "
             "spans)";
    case addTransitions:
      return "REPLACE INTO transitions VALUES (?, ?, ?)";
    case eraseTransitions:
      return "DELETE FROM transitions WHERE last <= ?";
    case putAttempt:
      return "REPLACE INTO attempts VALUES (NULL, ?, ?, ?, ?)";
    case eraseAttempts:
      return "DELETE FROM attempts WHERE cluster = ? AND proc = ? AND ordinal <= ?";
    case addCharges:
      return "INSERT INTO charges VALUES (NULL, ?)";
    case putCapacity:
      return "REPLACE INTO capacity SELECT ?1, ?2, ?3 WHERE (?2, ?3) IS NOT (SELECT cpus, gpus FROM capacity "
             "WHERE time <= ?1 ORDER BY time DESC LIMIT 1)";
    case clearUsage:
      // The snapshot's sums cover all the history that is here by now.
      return "DELETE FROM charges; DELETE FROM usage; DELETE FROM usage_shapes; DELETE FROM capacity; "
             "DELETE FROM usage_marks; INSERT INTO usage_marks SELECT -1, coalesce(max(position), 0) FROM "
             "history";
    case putUsageMark:
      return "REPLACE INTO usage_marks VALUES (?, ?)";
    case putUsageRows:
      return "INSERT INTO usage SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)";
    case putUsageShapes:
      return "INSERT INTO usage_shapes SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> "
             "4, "
             "value ->> 5, value ->> 6, value ->> 7, value ->> 8, value ->> 9, value ->> 10 FROM "
             "json_each(?)";
  }
  throw Error("the store has a change that this release does not know; use a newer Gangway");
}

std::int64_t asSql(std::uint64_t number) {
  return static_cast<std::int64_t>(number);
}

void addTransitionRows(Edits& edits, std::span<const Transition> transitions) {
  // Trimming writes pages of its own, so few commits do it.
  constexpr std::uint64_t trimEvery = 1000;
  if (transitions.empty()) return;
  const std::uint64_t last = transitions.back().number;
  if (last > keptTransitions && last / trimEvery != (last - transitions.size()) / trimEvery)
    edits.push_back({Edit::Kind::eraseTransitions, {asSql(last - keptTransitions)}});
  for (auto rest = transitions.last(std::min(transitions.size(), keptTransitions)); !rest.empty();) {
    const auto row = rest.first(std::min(rest.size(), transitionsInRow));
    edits.push_back(
        {Edit::Kind::addTransitions, {asSql(row.back().number), asSql(row.size()), toRecord(row)}});
    rest = rest.subspan(row.size());
  }
}

}  // namespace

Edits editsOf(const Changes& changes) {
  using enum Edit::Kind;
  Edits edits;
  const auto add = [&edits]<class... Cells>(Edit::Kind kind, Cells&&... cells) {
    Edit& edit = edits.emplace_back(Edit{kind});
    edit.cells.reserve(sizeof...(cells));
    (edit.cells.emplace_back(std::forward<Cells>(cells)), ...);
  };
  for (const auto& [cluster, receipt] : changes.clusters) {
    add(addCluster, number(cluster->id), receipt.owner, receipt.token, receipt.jobs, toRecord(*cluster));
  }
  for (const auto& [job, cluster] : changes.revived) {
    add(eraseEnd, number(job.cluster), job.proc);
    if (!cluster) continue;
    add(mergeCluster, number(job.cluster), attr::owner.of(*cluster->common), "", cluster->jobs(),
        toRecord(*cluster));
    add(reopenCluster, number(job.cluster));
  }
  addErasedSpans(edits, changes.erased);
  addSpans(edits, changes.spans);
  addEnds(edits, changes.ended);
  std::map<ClusterId, Time> lastEnds = changes.dismissed;
  for (const Span& jobs : changes.ended) {
    Time& last = lastEnds[jobs.range.cluster];
    last = std::max(last, jobs.state->entered);
  }
  for (const auto& [id, time] : lastEnds) add(finishCluster, number(id), time.time_since_epoch().count());
  for (const std::string& node : changes.forgottenNodes) add(eraseNode, node);
  for (const NodeRecord& node : changes.nodes) add(putNode, node.offer.name, toRecord(node));
  for (const wire::LogEvent& event : changes.events) {
    add(addEvent, asSql(event.number), event.path, number(event.jobs.cluster), event.jobs.first,
        event.jobs.count, event.type, event.node, event.time.time_since_epoch().count(), event.text,
        event.agent, event.owner);
  }
  for (const auto& [host, last] : changes.logged) add(eraseEventsOfHost, host, asSql(last));
  for (const auto& [key, text] : changes.facts) text ? add(putFact, key, *text) : add(eraseFact, key);
  if (const auto& counters = changes.counters) {
    add(putCounters, asSql(counters->epoch), counters->lastCluster, asSql(counters->lastEvent),
        asSql(counters->loggedEvent), counters->lease.count());
    add(eraseEvents, asSql(counters->loggedEvent));
  }
  for (const auto& [job, attempt] : changes.attempts) {
    const std::uint32_t ordinal = AttemptNumbers::count(attempt->number);
    add(putAttempt, number(job.cluster), job.proc, ordinal, toRecord(*attempt));
    if (ordinal > keptAttempts) add(eraseAttempts, number(job.cluster), job.proc, ordinal - keptAttempts);
  }
  if (const auto charges = chargesOf(changes); !charges.empty()) add(addCharges, toRecord(charges));
  if (const auto& pool = changes.capacity)
    add(putCapacity, unixMilliseconds(pool->time), pool->cpus, pool->gpus);
  if (const auto& skippedTo = changes.transitionsSkippedTo) {
    add(eraseTransitions, INT64_MAX);
    add(addTransitions, asSql(*skippedTo), 0, "[]");
  }
  addTransitionRows(edits, changes.transitions);
  if (changes.policy) add(putPolicy, *changes.policy);
  return edits;
}

void applyEdit(Database& database, const Edit& edit) {
  if (edit.kind == Edit::Kind::putSpans || edit.kind == Edit::Kind::addRemovals)
    return applyRowsOfStates(database, edit, statementOf(edit.kind));
  if (edit.cells.empty()) return database.execute(statementOf(edit.kind));
  std::vector<SqlValue> values;
  values.reserve(edit.cells.size());
  for (const Edit::Cell& cell : edit.cells) {
    std::visit([&values](const auto& value) { values.emplace_back(value); }, cell);
  }
  database.queryWith(statementOf(edit.kind), values).next();
}

}  // namespace gangway
