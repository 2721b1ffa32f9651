#include "negotiator/store/snapshot.hpp"

#include <set>

#include "core/attributes/job_dag.hpp"
#include "negotiator/store/shared_states.hpp"

namespace gangway {
namespace {

void addRows(Edits& edits, Edit::Kind kind, Rows rows) {
  while (rows.next()) {
    Edit& edit = edits.emplace_back(Edit{kind});
    for (const SqlValue& value : rows.values()) {
      const auto* text = std::get_if<std::string_view>(&value);
      edit.cells.push_back(text != nullptr ? Edit::Cell(std::string(*text)) : std::get<std::int64_t>(value));
    }
  }
}

// Adds the clusters of the history's tail to `clusters`, and gives the position at which it begins.
std::int64_t chooseTail(Database& database, std::set<std::int64_t>& clusters) {
  std::int64_t first = INT64_MAX;
  std::int64_t bytes = 0;
  for (Rows rows =
           database.query("SELECT position, cluster FROM history ORDER BY 1 DESC LIMIT ?", {snapshotEnds});
       rows.next(); first = rows.integer(0)) {
    if (clusters.contains(rows.integer(1))) continue;
    bytes += database.integer("SELECT length(record) FROM clusters WHERE id = ?", {rows.integer(1)});
    if (bytes > snapshotEndedBytes) break;
    clusters.insert(rows.integer(1));
  }
  return first;
}

// The latest earlier attempts of those clusters, the oldest first.
void addAttempts(Edits& edits, Database& database, const std::set<std::int64_t>& clusters) {
  Edits latest;
  std::int64_t bytes = 0;
  for (Rows rows = database.query(
           "SELECT cluster, proc, ordinal, record FROM attempts ORDER BY position DESC LIMIT ?",
           {snapshotEnds});
       bytes < snapshotEndedBytes && rows.next();) {
    if (!clusters.contains(rows.integer(0))) continue;
    bytes += std::ssize(rows.text(3));
    latest.push_back({Edit::Kind::putAttempt,
                      {rows.integer(0), rows.integer(1), rows.integer(2), std::string(rows.text(3))}});
  }
  edits.insert(edits.end(), std::make_move_iterator(latest.rbegin()), std::make_move_iterator(latest.rend()));
}

// All of the sums, since a standby could not make them from the history's tail.
void addUsage(Edits& edits, Database& database) {
  using enum Edit::Kind;
  edits.push_back({clearUsage});
  addRows(edits, putUsageMark, database.query("SELECT * FROM usage_marks WHERE level >= 0"));
  addRows(edits, putUsageRows,
          database.query("SELECT json_group_array(json_array(level, time, payer, sums)) FROM usage "
                         "GROUP BY level, time / 864000"));
  addRows(
      edits, putUsageShapes,
      database.query("SELECT json_group_array(json_array(position, user, day, cpus, memory, began, attempts, "
                     "idle_cpus, idle_memory, busy_millicpus, peak_memory)) FROM usage_shapes "
                     "GROUP BY position / 10000"));
  addRows(edits, addCharges, database.query("SELECT record FROM charges ORDER BY position"));
  addRows(edits, putCapacity, database.query("SELECT * FROM capacity ORDER BY time"));
}

}  // namespace

Origin originOf(Database& database) {
  Rows rows = database.query("SELECT identity, batch FROM origin");
  return rows.next() ? Origin{std::string(rows.text(0)), rows.integer(1)} : Origin{};
}

Edit editOf(const Origin& origin) {
  return {Edit::Kind::putOrigin, {origin.identity, origin.batch}};
}

Snapshot snapshotOf(Database& database) {
  using enum Edit::Kind;
  Snapshot snapshot{.edits = {{clearQueue}}};
  Edits& edits = snapshot.edits;
  database.transact([&] {
    snapshot.origin = originOf(database);
    std::set<std::int64_t> clusters;
    for (Rows rows = database.query("SELECT DISTINCT cluster FROM spans"); rows.next();) {
      clusters.insert(rows.integer(0));
    }
    const std::int64_t tail = chooseTail(database, clusters);
    // For the other recent clusters only the receipt is needed.
    addRows(edits, mergeCluster,
            database.query("SELECT id, owner, token, jobs, '' FROM clusters ORDER BY id DESC LIMIT ?",
                           {std::int64_t{keptReceipts}}));
    for (const std::int64_t id : clusters) {
      addRows(edits, mergeCluster, database.query("SELECT * FROM clusters WHERE id = ?", {id}));
    }
    // The history that this is laid over may have an earlier end of a job that has been retried since.
    const std::string retried = '"' + std::string(attr::numRetries) + "\":";
    addRows(
        edits, eraseEnd,
        database.query("SELECT cluster, first FROM history WHERE position >= ?1 AND instr(record, ?2) UNION "
                       "SELECT cluster, first FROM spans WHERE instr(record, ?2) AND NOT EXISTS (SELECT 1 "
                       "FROM history WHERE history.cluster = spans.cluster AND history.first = spans.first)",
                       {tail, retried}));
    addRows(edits, reopenCluster,
            database.query("SELECT DISTINCT cluster FROM spans WHERE instr(record, ?)", {retried}));
    addRows(edits, mergeEnd,
            database.query("SELECT cluster, first, count, outcome, coalesce((SELECT record FROM states WHERE "
                           "id = history.record), record) FROM history WHERE position >= ? ORDER BY position",
                           {tail}));
    addAttempts(edits, database, clusters);
    addUsage(edits, database);
    addRows(edits, addTransitions,
            database.query("SELECT * FROM transitions WHERE last > (SELECT max(last) FROM transitions) - ?",
                           {snapshotEnds}));
    addStoredSpans(edits, database);
    addRows(edits, putNode, database.query("SELECT * FROM nodes"));
    addRows(edits, addEvent, database.query("SELECT * FROM events"));
    addRows(edits, putFact, database.query("SELECT * FROM facts"));
    addRows(edits, putCounters, database.query("SELECT * FROM counters"));
    addRows(edits, putPolicy, database.query("SELECT record FROM policy"));
  });
  return snapshot;
}

}  // namespace gangway
