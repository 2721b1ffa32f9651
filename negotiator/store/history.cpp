#include "negotiator/store/history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "negotiator/queue/job_rules.hpp"
#include "negotiator/store/records.hpp"
#include "negotiator/store/shared_states.hpp"

namespace gangway {

Outcome outcomeOf(const Span& jobs) {
  if (jobs.state->status == JobStatus::removed) return Outcome::removed;
  return hasSucceeded(jobs) ? Outcome::succeeded : Outcome::failed;
}

std::shared_ptr<const Cluster> readCluster(Database& database, ClusterId id) {
  Rows rows = database.query("SELECT record FROM clusters WHERE id = ?", {number(id)});
  if (!rows.next())
    throw Error(
        fmt::format("the store has jobs of cluster {} but not the cluster; restore a copy", number(id)));
  return clusterFromRecord(rows.text(0));
}

Span checkedSpan(Span stored) {
  const JobRange range = stored.range;
  if (range.count == 0 || std::uint64_t{range.first} + range.count > stored.cluster->jobs()) {
    throw Error(
        fmt::format("the store has jobs that cluster {} does not; restore a copy", number(range.cluster)));
  }
  return stored;
}

History::History(const std::string& path) : database_(path, Database::Access::read) {
  // The first read opens the write-ahead log for writing.
  database_.run("PRAGMA user_version");
}

Span History::spanOf(const Rows& rows) {
  // A cluster costs as much to keep as this many of its rows.
  constexpr std::size_t overhead = 100;
  const JobRange range{ClusterId{rows.count(0)}, rows.count(1), rows.count(2)};
  auto found = recent_.find(range.cluster);
  if (found == recent_.end()) {
    if (recentRows_ > maxClusterRows) {
      recent_.clear();
      recentRows_ = 0;
    }
    found = recent_.emplace(range.cluster, readCluster(database_, range.cluster)).first;
    recentRows_ += found->second->rows + overhead;
  }
  return checkedSpan({found->second, range, stateFromRecord(recordIn(database_, rows.text(3)))});
}

std::optional<Span> History::find(JobId job) {
  Rows rows = database_.query(
      "SELECT cluster, first, count, record FROM history WHERE cluster = ? AND first <= ? ORDER BY first "
      "DESC LIMIT 1",
      {number(job.cluster), job.proc});
  if (!rows.next() || job.proc >= rows.integer(1) + rows.integer(2)) return std::nullopt;
  return spanOf(rows).part(job.proc);
}

std::optional<std::uint32_t> History::size(ClusterId cluster) {
  Rows rows = database_.query("SELECT jobs FROM clusters WHERE id = ?", {number(cluster)});
  return rows.next() ? std::optional(rows.count(0)) : std::nullopt;
}

std::shared_ptr<const Cluster> History::cluster(ClusterId id) {
  return readCluster(database_, id);
}

// Spans do not overlap, so those that touch a range begin with the last one to start at or before it.
#define GANGWAY_TOUCHING_RANGE                                                                    \
  " FROM history WHERE cluster = ?1 AND first < ?3 AND first + count > ?2 AND first >= coalesce(" \
  "(SELECT max(first) FROM history WHERE cluster = ?1 AND first <= ?2), 0) "

std::map<Outcome, std::int64_t> History::count(JobRange range) {
  std::map<Outcome, std::int64_t> counts;
  for (Rows rows = database_.query(
           "SELECT outcome, sum(min(first + count, ?3) - max(first, ?2))" GANGWAY_TOUCHING_RANGE
           "GROUP BY outcome",
           {number(range.cluster), range.first, range.end()});
       rows.next();) {
    counts[static_cast<Outcome>(rows.integer(0))] = rows.integer(1);
  }
  return counts;
}

std::vector<Span> History::unsuccessful(JobRange range, std::size_t limit) {
  std::vector<Span> jobs;
  for (Rows rows = database_.query("SELECT cluster, first, count, record" GANGWAY_TOUCHING_RANGE
                                   "AND outcome != 0 ORDER BY first",
                                   {number(range.cluster), range.first, range.end()});
       jobs.size() < limit && rows.next();) {
    const Span span = spanOf(rows);
    const ProcId end = std::min(range.end(), span.range.end());
    for (ProcId proc = std::max(range.first, span.range.first); proc < end && jobs.size() < limit; ++proc) {
      jobs.push_back(span.part(proc));
    }
  }
  return jobs;
}

std::vector<JobRange> History::failures(ClusterId cluster) {
  std::vector<JobRange> ranges;
  for (Rows rows = database_.query("SELECT first, count FROM history WHERE cluster = ? AND outcome != 0",
                                   {number(cluster)});
       rows.next();)
    ranges.push_back({cluster, rows.count(0), rows.count(1)});
  return ranges;
}

std::vector<Span> History::retriable(JobRange range, bool removedToo, std::size_t limit) {
  std::vector<Span> jobs;
  for (Rows rows = database_.query("SELECT cluster, first, count, record" GANGWAY_TOUCHING_RANGE
                                   "AND outcome BETWEEN 1 AND ?4 ORDER BY first",
                                   {number(range.cluster), range.first, range.end(), removedToo ? 2 : 1});
       jobs.size() < limit && rows.next();)
    jobs.push_back(spanOf(rows));
  return jobs;
}

std::vector<Span> History::having(JobRange range, const std::string& attribute, std::size_t limit) {
  std::vector<Span> jobs;
  const std::string key = '"' + attribute + "\":";
  for (Rows rows = database_.query("SELECT cluster, first, count, record" GANGWAY_TOUCHING_RANGE
                                   "AND instr(record, ?4) ORDER BY first",
                                   {number(range.cluster), range.first, range.end(), key});
       jobs.size() < limit && rows.next();) {
    const Span span = spanOf(rows);
    jobs.push_back(span.part(std::max(range.first, span.range.first)));
  }
  return jobs;
}

void History::scan(Position latest, const std::vector<ClusterId>& clusters, const std::string& owner,
                   const std::function<bool(Position, const Span&)>& visit) {
  std::string ids;
  for (const ClusterId id : clusters) ids += fmt::format("{}{}", ids.empty() ? '[' : ',', number(id));
  if (!ids.empty()) ids += ']';
  // Named clusters are found through the index, where only positions need sorting.
  const char* sql =
      ids.empty() ? "SELECT cluster, first, count, history.record, position FROM history CROSS JOIN clusters "
                    "ON id = cluster WHERE position <= ?1 AND ?2 = '' AND ?3 IN ('', owner) "
                    "ORDER BY position DESC"
                  : "SELECT cluster, first, count, record, position FROM history WHERE position IN ("
                    "SELECT position FROM clusters CROSS JOIN history ON id = cluster WHERE position <= ?1 "
                    "AND id IN (SELECT value FROM json_each(?2)) AND ?3 IN ('', owner)) "
                    "ORDER BY position DESC";
  for (Rows rows = database_.query(sql, {latest, ids, owner}); rows.next();) {
    if (!visit(rows.integer(4), spanOf(rows))) return;
  }
}

std::vector<Attempt> History::attempts(JobId job, std::uint32_t after, std::size_t limit) {
  constexpr std::size_t mostBytes = std::size_t{8} << 20;
  std::vector<Attempt> found;
  std::size_t bytes = 0;
  for (Rows rows = database_.query(
           "SELECT record FROM attempts WHERE cluster = ? AND proc = ? AND ordinal > ? ORDER BY ordinal",
           {number(job.cluster), job.proc, after});
       found.size() < limit && bytes < mostBytes && rows.next();) {
    bytes += rows.text(0).size();
    found.push_back(attemptFromRecord(rows.text(0)));
  }
  return found;
}

History::Transitions History::transitions(std::optional<std::uint64_t> after) {
  constexpr std::size_t enough = 2000;
  Transitions found;
  database_.transact([&] {
    found.dropped = static_cast<std::uint64_t>(
        database_.integer("SELECT last - count FROM transitions ORDER BY last LIMIT 1"));
    found.last = static_cast<std::uint64_t>(database_.integer("SELECT max(last) FROM transitions"));
    if (!after || *after < found.dropped || *after >= found.last) return;
    for (Rows rows = database_.query("SELECT last, record FROM transitions WHERE last > ? ORDER BY last",
                                     {static_cast<std::int64_t>(*after)});
         found.following.size() < enough && rows.next();) {
      for (StoredTransition& one :
           transitionsFromRecord(rows.text(1), static_cast<std::uint64_t>(rows.integer(0)))) {
        if (one.number > *after) found.following.push_back(std::move(one));
      }
    }
  });
  return found;
}

}  // namespace gangway
