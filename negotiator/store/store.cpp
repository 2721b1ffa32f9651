#include "negotiator/store/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "negotiator/queue/job_rules.hpp"
#include "negotiator/store/history.hpp"
#include "negotiator/store/records.hpp"

namespace gangway {
namespace {

// "GNGW"
constexpr std::int64_t applicationId = 0x474E4757;

// Entry N takes the schema from version N to N + 1. Never change one that has been released.
constexpr std::array migrations{R"(
  CREATE TABLE counters (epoch INTEGER, last_cluster INTEGER, last_event INTEGER, logged_event INTEGER);
  INSERT INTO counters VALUES (0, 0, 0, 0);
  CREATE TABLE policy (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE nodes (name TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE clusters (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, token TEXT NOT NULL, jobs INTEGER NOT NULL,
                         record TEXT NOT NULL);
  CREATE TABLE spans (cluster INTEGER, first INTEGER, count INTEGER NOT NULL, record TEXT NOT NULL,
                      PRIMARY KEY (cluster, first)) WITHOUT ROWID;
  CREATE TABLE history (position INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, first INTEGER NOT NULL,
                        count INTEGER NOT NULL, outcome INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX history_by_job ON history (cluster, first, count, outcome);
  CREATE TABLE events (number INTEGER PRIMARY KEY, path TEXT NOT NULL, cluster INTEGER NOT NULL,
                       first INTEGER NOT NULL, count INTEGER NOT NULL, type INTEGER NOT NULL,
                       node INTEGER NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL);
)"};

std::int64_t onlyNumber(Database& database, const char* sql) {
  Rows rows = database.query(sql);
  return rows.next() ? rows.integer(0) : 0;
}

std::int64_t asSql(std::uint64_t number) {
  return static_cast<std::int64_t>(number);
}

Outcome outcomeOf(const Span& jobs) {
  if (jobs.state->status == JobStatus::removed) return Outcome::removed;
  return exitedWell(jobs.ad()) ? Outcome::succeeded : Outcome::failed;
}

}  // namespace

Store::Store(const std::string& path) : database_(path, Database::Access::write) {
  const auto version = static_cast<std::size_t>(onlyNumber(database_, "PRAGMA user_version"));
  if (onlyNumber(database_, "SELECT count(*) FROM sqlite_schema") > 0 &&
      onlyNumber(database_, "PRAGMA application_id") != applicationId) {
    throw Error(path + " is not a Gangway store; move it away");
  }
  if (version > migrations.size()) {
    throw Error(
        fmt::format("the store {} has format {}, and this release reads up to {}; use a newer Gangway", path,
                    version, migrations.size()));
  }
  // With synchronous = NORMAL, a power failure could lose commits that were acknowledged.
  database_.execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
  for (std::size_t from = version; from < migrations.size(); ++from) {
    database_.execute(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                  migrations.at(from), applicationId, from + 1));
  }
}

Stored Store::load() {
  Stored stored;
  for (Rows rows = database_.query("SELECT epoch, last_cluster, last_event, logged_event FROM counters");
       rows.next();) {
    const auto counter = [&](int column) { return static_cast<std::uint64_t>(rows.integer(column)); };
    stored.counters = {counter(0), rows.count(1), counter(2), counter(3)};
  }
  for (Rows rows = database_.query("SELECT record FROM policy"); rows.next();) stored.policy = rows.text(0);
  for (Rows rows = database_.query("SELECT record FROM nodes"); rows.next();) {
    stored.nodes.push_back(nodeFromRecord(rows.text(0)));
  }
  for (Rows rows = database_.query("SELECT owner, token, id, jobs FROM clusters ORDER BY id DESC LIMIT ?",
                                   {asSql(keptReceipts)});
       rows.next();) {
    stored.receipts.push_back(
        {std::string(rows.text(0)), std::string(rows.text(1)), ClusterId{rows.count(2)}, rows.count(3)});
  }
  std::ranges::reverse(stored.receipts);

  std::shared_ptr<const Cluster> cluster;
  for (Rows rows = database_.query("SELECT cluster, first, count, record FROM spans ORDER BY 1, 2");
       rows.next();) {
    const JobRange range{ClusterId{rows.count(0)}, rows.count(1), rows.count(2)};
    if (!cluster || cluster->id != range.cluster) cluster = readCluster(database_, range.cluster);
    stored.spans.push_back(readSpan(cluster, range, rows.text(3)));
  }
  for (Rows rows =
           database_.query("SELECT number, path, cluster, first, count, type, node, time, text FROM events "
                           "ORDER BY number");
       rows.next();) {
    stored.events.push_back({static_cast<std::uint64_t>(rows.integer(0)),
                             std::string(rows.text(1)),
                             {ClusterId{rows.count(2)}, rows.count(3), rows.count(4)},
                             static_cast<std::uint16_t>(rows.integer(5)),
                             rows.count(6),
                             Time(Duration(rows.integer(7))),
                             std::string(rows.text(8))});
  }
  return stored;
}

void Store::commit(const Changes& changes) {
  // Left open by a failure.
  if (database_.inTransaction()) database_.run("ROLLBACK");
  database_.run("BEGIN IMMEDIATE");
  write(changes);
  database_.run("COMMIT");
}

void Store::write(const Changes& changes) {
  for (const auto& [cluster, receipt] : changes.clusters) {
    database_.run("INSERT INTO clusters VALUES (?, ?, ?, ?, ?)",
                  {number(cluster->id), receipt.owner, receipt.token, receipt.jobs, toRecord(*cluster)});
  }
  for (const JobId first : changes.erased) {
    database_.run("DELETE FROM spans WHERE cluster = ? AND first = ?", {number(first.cluster), first.proc});
  }
  for (const auto& [cluster, range, state] : changes.spans) {
    database_.run("REPLACE INTO spans VALUES (?, ?, ?, ?)",
                  {number(range.cluster), range.first, range.count, toRecord(*state)});
  }
  for (const Span& jobs : changes.ended) {
    database_.run("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?)",
                  {number(jobs.range.cluster), jobs.range.first, jobs.range.count,
                   static_cast<std::int64_t>(outcomeOf(jobs)), toRecord(*jobs.state)});
  }
  for (const NodeRecord& node : changes.nodes) {
    database_.run("REPLACE INTO nodes VALUES (?, ?)", {node.offer.name, toRecord(node)});
  }
  for (const wire::LogEvent& event : changes.events) {
    database_.run(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {asSql(event.number), event.path, number(event.jobs.cluster), event.jobs.first, event.jobs.count,
         event.type, event.node, event.time.time_since_epoch().count(), event.text});
  }
  if (const auto& counters = changes.counters) {
    database_.run("UPDATE counters SET epoch = ?, last_cluster = ?, last_event = ?, logged_event = ?",
                  {asSql(counters->epoch), counters->lastCluster, asSql(counters->lastEvent),
                   asSql(counters->loggedEvent)});
    database_.run("DELETE FROM events WHERE number <= ?", {asSql(counters->loggedEvent)});
  }
  if (changes.policy) database_.run("REPLACE INTO policy VALUES (0, ?)", {*changes.policy});
}

}  // namespace gangway
