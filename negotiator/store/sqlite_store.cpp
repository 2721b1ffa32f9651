#include "negotiator/store/sqlite_store.hpp"

#include <fmt/core.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "core/model/local_universe.hpp"
#include "core/os/files.hpp"
#include "negotiator/store/file_system.hpp"
#include "negotiator/store/history.hpp"
#include "negotiator/store/records.hpp"
#include "negotiator/store/usage_sums.hpp"

namespace gangway {
namespace {

// "GNGW"
constexpr std::int64_t applicationId = 0x474E4757;

// That of the first release.
constexpr std::size_t oldestFormat = 2;

// The first entry makes the oldest format, and each further one the next. Never change one that has been
// released.
//
// Records are JSON, with ads in HTCondor's JSON form and times in Unix milliseconds. A row is, in
//   clusters      a submit as the API takes it, with its owner, token and origin; it is written once
//   spans         consecutive queued jobs in one state, with the latest attempt and the earlier ones' totals.
//                 An ended job that leave_in_queue keeps on view is here as well as in the history
//   history       the same for ended jobs, in the order of their ends; its outcome is 0 for succeeded, 1 for
//                 failed and 2 for removed
//   states        a state that many rows of one cluster share; they have its id as their record
//   attempts      an attempt whose job has begun another
//   transitions   up to 500 of one batch, under the number of the last. A restore leaves one empty row with a
//                 higher number
//   charges       what the attempts that ended in one batch held and used, until it is added to the sums
//   usage         the sums of one payer for one stretch of time; usage_marks says since when a level is whole
//   usage_shapes  a user's attempts of one day and one size of slot, with the most that any used
//   capacity      the pool's CPUs and GPUs from some time on
//   nodes         a node's last offer, and the one before its hardware changed
//   events        a log event that its submit host has not yet taken over
//   finished      a cluster whose jobs have all ended, and when; retention goes by it
//   origin        in a copy of a store in etcd, that store's identity and the last batch that the copy has
constexpr std::array migrations{R"(
  CREATE TABLE counters (epoch INTEGER, last_cluster INTEGER, last_event INTEGER, logged_event INTEGER,
                         lease INTEGER NOT NULL);
  INSERT INTO counters VALUES (0, 0, 0, 0, 0);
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
                       node INTEGER NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL, agent TEXT NOT NULL,
                       owner TEXT NOT NULL);
  CREATE INDEX events_by_agent ON events (agent, number);
  CREATE TABLE facts (key TEXT PRIMARY KEY, text TEXT NOT NULL);
  CREATE TABLE origin (identity TEXT NOT NULL, batch INTEGER NOT NULL);
  INSERT INTO origin VALUES ('', 0);
  CREATE TABLE finished (cluster INTEGER PRIMARY KEY, time INTEGER NOT NULL);
  CREATE INDEX finished_by_time ON finished (time);
)",
                                R"(
  CREATE TABLE transitions (last INTEGER PRIMARY KEY, count INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE TABLE attempts (position INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, proc INTEGER NOT NULL,
                         ordinal INTEGER NOT NULL, record TEXT NOT NULL, UNIQUE (cluster, proc, ordinal));
  CREATE TABLE states (id INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, record TEXT NOT NULL, UNIQUE (cluster, record));
  CREATE TABLE charges (position INTEGER PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE usage (level INTEGER, time INTEGER, payer TEXT, sums TEXT NOT NULL, PRIMARY KEY (level, time, payer)) WITHOUT ROWID;
  CREATE TABLE usage_marks (level INTEGER PRIMARY KEY, value INTEGER NOT NULL);
  CREATE TABLE usage_shapes (position INTEGER PRIMARY KEY, user TEXT, day INTEGER, cpus INTEGER, memory INTEGER, began INTEGER,
                             attempts INTEGER, idle_cpus INTEGER, idle_memory INTEGER, busy_millicpus INTEGER,
                             peak_memory INTEGER, UNIQUE (user, day, cpus, memory));
  CREATE TABLE capacity (time INTEGER PRIMARY KEY, cpus INTEGER NOT NULL, gpus INTEGER NOT NULL);
)"};
constexpr std::size_t newestFormat = oldestFormat + migrations.size() - 1;

// The queue would take such a job for a broken invariant, at each start anew.
void checkNodesOfAttempts(const Stored& stored, const std::string& path) {
  std::set<std::string_view> known;
  for (const NodeRecord& node : stored.nodes) known.insert(node.offer.name);
  for (const Span& job : stored.spans) {
    if (!job.state->placed || isLocal(*job.cluster)) continue;
    const auto require = [&](const std::string& node) {
      if (known.contains(node)) return;
      throw Error(fmt::format("the store {} has job {} on the node {}, but not that node; restore a copy",
                              path, job.range.front().text(), node));
    };
    // A gang's other nodes may have left the pool by the time of a redelivery.
    if (const auto& left = job.state->attempt->undelivered) {
      for (const std::string& node : left->nodes) require(node);
    } else {
      for (const auto& [node, incarnation] : job.state->attempt->incarnations) require(node);
    }
  }
}

}  // namespace

bool isStore(Database& database) {
  return database.integer("PRAGMA application_id") == applicationId;
}

std::size_t checkFormat(Database& database, const std::string& path) {
  const auto version = static_cast<std::size_t>(database.integer("PRAGMA user_version"));
  if (database.integer("SELECT count(*) FROM sqlite_schema") > 0 && !isStore(database)) {
    throw Error(path + " is not a Gangway store; move it away");
  }
  if (version != 0 && version < oldestFormat)
    throw Error(
        fmt::format("the store {} has format {}, which no release wrote; move it away", path, version));
  if (version > newestFormat) {
    throw Error(
        fmt::format("the store {} has format {}, and this release reads up to {}; use a newer Gangway", path,
                    version, newestFormat));
  }
  return version;
}

SqliteStore::SqliteStore(const std::string& path) : path_(path), database_(path, Database::Access::write) {
  if (isOnNetworkFileSystem(path)) database_.leaveWriteAheadLog();
  const std::size_t version = checkFormat(database_, path);
  // With synchronous = NORMAL, a power failure could lose commits that were acknowledged.
  database_.execute(
      fmt::format("PRAGMA journal_mode = {}; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216",
                  isOnNetworkFileSystem(path) ? "TRUNCATE" : "WAL"));
  for (std::size_t format = std::max(version + 1, oldestFormat); format <= newestFormat; ++format) {
    database_.execute(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                  migrations.at(format - oldestFormat), applicationId, format));
  }
  // The first report, and the first snapshot, are to have the history of a store that had no sums.
  for (bool more = version == oldestFormat; more;) database_.transact([&] { more = foldUsage(database_); });
}

Stored SqliteStore::load() {
  Stored stored;
  for (Rows rows =
           database_.query("SELECT epoch, last_cluster, last_event, logged_event, lease FROM counters");
       rows.next();) {
    const auto counter = [&](int column) { return static_cast<std::uint64_t>(rows.integer(column)); };
    stored.counters = {counter(0), rows.count(1), counter(2), counter(3), Duration(rows.integer(4))};
  }
  for (Rows rows = database_.query("SELECT record FROM policy"); rows.next();) stored.policy = rows.text(0);
  stored.lastTransition = static_cast<std::uint64_t>(database_.integer("SELECT max(last) FROM transitions"));
  for (Rows rows = database_.query("SELECT key, text FROM facts"); rows.next();) {
    stored.facts.emplace(rows.text(0), rows.text(1));
  }
  for (Rows rows = database_.query("SELECT record FROM nodes"); rows.next();) {
    stored.nodes.push_back(nodeFromRecord(rows.text(0)));
  }
  for (Rows rows = database_.query("SELECT owner, token, id, jobs FROM clusters ORDER BY id DESC LIMIT ?",
                                   {std::int64_t{keptReceipts}});
       rows.next();) {
    stored.receipts.push_back(
        {std::string(rows.text(0)), std::string(rows.text(1)), ClusterId{rows.count(2)}, rows.count(3)});
  }
  std::ranges::reverse(stored.receipts);

  warm();
  const auto clusters = std::exchange(warm_, {});
  std::map<std::string, std::shared_ptr<const JobState>, std::less<>> shared;
  const auto stateIn = [&](std::string_view cell) {
    if (!namesSharedState(cell)) return stateFromRecord(cell);
    auto known = shared.find(cell);
    if (known == shared.end()) known = shared.emplace(cell, stateFromRecord(recordIn(database_, cell))).first;
    return known->second;
  };
  for (Rows rows = database_.query("SELECT cluster, first, count, record FROM spans ORDER BY 1, 2");
       rows.next();) {
    const JobRange range{ClusterId{rows.count(0)}, rows.count(1), rows.count(2)};
    stored.spans.push_back(checkedSpan({clusters.at(range.cluster), range, stateIn(rows.text(3))}));
  }
  for (Rows rows = database_.query(
           "SELECT number, path, cluster, first, count, type, node, time, text, agent, owner FROM events "
           "ORDER BY number");
       rows.next();) {
    stored.events.push_back({static_cast<std::uint64_t>(rows.integer(0)),
                             std::string(rows.text(1)),
                             {ClusterId{rows.count(2)}, rows.count(3), rows.count(4)},
                             static_cast<std::uint16_t>(rows.integer(5)),
                             rows.count(6),
                             Time(Duration(rows.integer(7))),
                             std::string(rows.text(8)),
                             std::string(rows.text(9)),
                             std::string(rows.text(10))});
  }
  checkNodesOfAttempts(stored, path_);
  return stored;
}

void SqliteStore::warm() {
  std::map<ClusterId, std::shared_ptr<const Cluster>> queued;
  for (Rows rows = database_.query("SELECT DISTINCT cluster FROM spans"); rows.next();) {
    const ClusterId id{rows.count(0)};
    const auto known = warm_.find(id);
    queued.emplace_hint(queued.end(), id, known != warm_.end() ? known->second : readCluster(database_, id));
  }
  warm_ = std::move(queued);
}

void SqliteStore::apply(const Edits& edits) {
  database_.transact([&] {
    for (const Edit& edit : edits) applyEdit(database_, edit);
  });
}

bool SqliteStore::blank() {
  return database_.integer("SELECT last_cluster + (SELECT count(*) FROM facts WHERE key != ?) FROM counters",
                           {std::string_view(clockFact)}) == 0;
}

std::string SqliteStore::setAside() {
  std::string kept = path_ + ".replaced";
  removeTree(kept);
  database_.run("VACUUM INTO ?", {kept});
  warm_.clear();
  database_.transact([this] {
    applyEdit(database_, {Edit::Kind::clearQueue});
    database_.execute(
        "DELETE FROM clusters; DELETE FROM history; DELETE FROM attempts; DELETE FROM finished; "
        "DELETE FROM states; UPDATE counters SET last_cluster = 0; UPDATE origin SET batch = 0");
    applyEdit(database_, {Edit::Kind::clearUsage});
  });
  return kept;
}

bool SqliteStore::prune(const Retention& wanted) {
  const std::int64_t noted =
      database_.integer("SELECT text FROM facts WHERE key = ?", {std::string_view(clockFact)});
  const Retention retention = noted == 0 ? wanted : wanted.believing(Time(Duration(noted)));
  // Commits wait meanwhile.
  constexpr std::int64_t rowsInSlice = 5000;
  // No row of the history goes before it is counted.
  bool moreToFold = false;
  database_.transact([&] { moreToFold = foldUsage(database_); });
  if (moreToFold) return true;
  std::int64_t dropped = 0;
  database_.transact([&] {
    const std::int64_t excess = database_.integer("SELECT count(*) FROM history") - retention.rows;
    for (std::int64_t rows = 0; dropped < rowsInSlice; ++dropped) {
      const Time before = rows < excess ? std::max(retention.before, retention.spare) : retention.before;
      const std::int64_t id =
          database_.integer("SELECT cluster FROM finished WHERE time < ? ORDER BY time, cluster LIMIT 1",
                            {before.time_since_epoch().count()});
      if (id == 0) break;
      const std::int64_t own = database_.integer("SELECT count(*) FROM history WHERE cluster = ?", {id});
      rows += own;
      dropped += own;
      database_.run("DELETE FROM history WHERE cluster = ?", {id});
      dropped += database_.integer("SELECT count(*) FROM attempts WHERE cluster = ?", {id});
      database_.run("DELETE FROM attempts WHERE cluster = ?", {id});
      database_.run("DELETE FROM states WHERE cluster = ?", {id});
      database_.run("DELETE FROM clusters WHERE id = ?", {id});
      database_.run("DELETE FROM finished WHERE cluster = ?", {id});
    }
    sweeper_.sweep(database_);
  });
  return dropped >= rowsInSlice;
}

std::optional<std::string> SqliteStore::lackOfRoom(std::size_t bytes) const {
  struct statvfs disk{};
  if (::statvfs(path_.c_str(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  constexpr std::uint64_t mostReserve = std::uint64_t{64} << 20;
  const std::uint64_t available = disk.f_bavail * disk.f_frsize;
  // A record is written twice: to the write-ahead log, and from there to the file.
  const std::uint64_t needed = std::min(mostReserve, disk.f_blocks * disk.f_frsize / 16) + 2 * bytes;
  if (available >= needed) return std::nullopt;
  return fmt::format(
      "the disk of the store {} is full: {} KiB are free, and {} KiB must be; free some space there", path_,
      available >> 10, needed >> 10);
}

}  // namespace gangway
