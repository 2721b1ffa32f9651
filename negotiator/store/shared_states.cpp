#include "negotiator/store/shared_states.hpp"

#include <fmt/format.h>

#include <charconv>
#include <functional>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "core/text/error.hpp"
#include "negotiator/store/history.hpp"
#include "negotiator/store/records.hpp"

namespace gangway {
namespace {

// A state with fewer rows in a batch stays in each of them.
constexpr std::size_t leastRowsSharing = 8;
constexpr std::size_t cellsBeforeRecords = 2;

// Keeps the spans' order, which is that of the history. `single` gives the edit of a row with its own record.
template <class MayShare, class Single>
void addRowsOfStates(Edits& edits, Edit::Kind kind, const std::vector<Span>& spans, MayShare mayShare,
                     Single single) {
  std::unordered_map<const JobState*, std::size_t> uses;
  if (spans.size() >= leastRowsSharing) {
    for (const Span& jobs : spans) ++uses[jobs.state.get()];
  }
  // Of the records in the last edit, while more rows may join that.
  std::map<const JobState*, std::size_t> indexes;
  ClusterId cluster{};
  for (const Span& jobs : spans) {
    const auto used = uses.find(jobs.state.get());
    if (used == uses.end() || used->second < leastRowsSharing || !mayShare(*jobs.state)) {
      indexes.clear();
      edits.push_back(single(jobs));
      continue;
    }
    if (std::exchange(cluster, jobs.range.cluster) != jobs.range.cluster) indexes.clear();
    if (indexes.empty()) edits.push_back({kind, {number(cluster), std::string()}});
    std::vector<Edit::Cell>& cells = edits.back().cells;
    const auto [index, isNew] = indexes.try_emplace(jobs.state.get(), indexes.size());
    if (isNew) cells.emplace_back(toRecord(*jobs.state));
    fmt::format_to(std::back_inserter(std::get<std::string>(cells[1])), "{} {} {} ", jobs.range.first,
                   jobs.range.count, index->second);
  }
}

Error damagedRows() {
  return Error("a change in the store is damaged; restore a copy");
}

template <class Value>
const Value& cellOf(const Edit& edit, std::size_t index) {
  const Value* value = index < edit.cells.size() ? std::get_if<Value>(&edit.cells[index]) : nullptr;
  if (value == nullptr) throw damagedRows();
  return *value;
}

std::int64_t takeNumber(std::string_view& text) {
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end == text.data() + text.size()) throw damagedRows();
  text.remove_prefix(static_cast<std::size_t>(end - text.data()) + 1);
  return value;
}

}  // namespace

void addErasedSpans(Edits& edits, const std::vector<JobId>& erased) {
  for (auto job = erased.begin(); job != erased.end();) {
    const JobId first = *job++;
    if (job == erased.end() || job->cluster != first.cluster) {
      edits.push_back({Edit::Kind::eraseSpan, {number(first.cluster), first.proc}});
      continue;
    }
    std::string list = fmt::format("[{}", first.proc);
    for (; job != erased.end() && job->cluster == first.cluster; ++job)
      fmt::format_to(std::back_inserter(list), ",{}", job->proc);
    edits.push_back({Edit::Kind::eraseSpans, {number(first.cluster), list + "]"}});
  }
}

void addSpans(Edits& edits, const std::vector<Span>& spans) {
  addRowsOfStates(
      edits, Edit::Kind::putSpans, spans, [](const JobState& state) { return !state.attempt; },
      [](const Span& jobs) {
        const auto& [cluster, first, count] = jobs.range;
        return Edit{Edit::Kind::putSpan, {number(cluster), first, count, toRecord(*jobs.state)}};
      });
}

void addEnds(Edits& edits, const std::vector<Span>& ended) {
  addRowsOfStates(
      edits, Edit::Kind::addRemovals, ended,
      [](const JobState& state) { return !state.attempt && state.status == JobStatus::removed; },
      [](const Span& jobs) {
        const auto& [cluster, first, count] = jobs.range;
        return Edit{Edit::Kind::addEnd,
                    {number(cluster), first, count, static_cast<std::int64_t>(outcomeOf(jobs)),
                     toRecord(*jobs.state)}};
      });
}

void addStoredSpans(Edits& edits, Database& database) {
  // The index of each state's edit, by its id.
  std::map<std::string, std::size_t, std::less<>> editOf;
  for (Rows rows = database.query("SELECT cluster, first, count, record FROM spans"); rows.next();) {
    const std::string_view cell = rows.text(3);
    if (!namesSharedState(cell)) {
      edits.push_back(
          {Edit::Kind::putSpan, {rows.integer(0), rows.integer(1), rows.integer(2), std::string(cell)}});
      continue;
    }
    auto known = editOf.find(cell);
    if (known == editOf.end()) {
      known = editOf.emplace(cell, edits.size()).first;
      edits.push_back({Edit::Kind::putSpans, {rows.integer(0), std::string(), recordIn(database, cell)}});
    }
    fmt::format_to(std::back_inserter(std::get<std::string>(edits[known->second].cells[1])), "{} {} 0 ",
                   rows.integer(1), rows.integer(2));
  }
}

void applyRowsOfStates(Database& database, const Edit& edit, const char* statement) {
  const std::int64_t cluster = cellOf<std::int64_t>(edit, 0);
  std::vector<std::string> ids;
  for (std::size_t cell = cellsBeforeRecords; cell < edit.cells.size(); ++cell) {
    const std::string& record = cellOf<std::string>(edit, cell);
    database.run("INSERT OR IGNORE INTO states VALUES (NULL, ?, ?)", {cluster, record});
    ids.push_back(std::to_string(
        database.integer("SELECT id FROM states WHERE cluster = ? AND record = ?", {cluster, record})));
  }
  for (std::string_view rows = cellOf<std::string>(edit, 1); !rows.empty();) {
    const std::int64_t first = takeNumber(rows);
    const std::int64_t count = takeNumber(rows);
    const auto index = static_cast<std::size_t>(takeNumber(rows));
    if (index >= ids.size()) throw damagedRows();
    database.run(statement, {cluster, first, count, ids[index]});
  }
}

std::string recordIn(Database& database, std::string_view cell) {
  if (!namesSharedState(cell)) return std::string(cell);
  Rows rows = database.query("SELECT record FROM states WHERE id = ?", {cell});
  if (!rows.next()) throw Error("a record in the store is damaged; restore a copy");
  return std::string(rows.text(0));
}

void StateSweeper::sweep(Database& database) {
  constexpr std::int64_t leastBytes = 1 << 20;
  std::map<std::int64_t, std::int64_t> bytes;
  for (Rows rows = database.query("SELECT cluster, sum(length(record)) FROM states GROUP BY 1"); rows.next();)
    bytes.emplace(rows.integer(0), rows.integer(1));
  std::erase_if(bytesKept_, [&](const auto& entry) { return !bytes.contains(entry.first); });
  for (const auto& [cluster, size] : bytes) {
    if (size < leastBytes || size < 2 * bytesKept_[cluster]) continue;
    database.run(
        "DELETE FROM states WHERE cluster = ?1 AND CAST(id AS TEXT) NOT IN (SELECT record FROM spans WHERE "
        "cluster = ?1 AND record < '{' UNION SELECT record FROM history WHERE cluster = ?1 AND record < '{')",
        {cluster});
    bytesKept_[cluster] =
        database.integer("SELECT sum(length(record)) FROM states WHERE cluster = ?", {cluster});
    // Commits wait meanwhile, so the next cluster is left for the next call.
    return;
  }
}

}  // namespace gangway
