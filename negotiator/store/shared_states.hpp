// A change that picks every other job of a sweep leaves a million spans in two states. Their rows in `spans`
// and `history` do not each repeat the record: it is once in `states`, and they have its id in its place. The
// ids are those of one SQLite file, so an Edit carries the records themselves.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "negotiator/store/edits.hpp"

namespace gangway {

// Each appends the edits that store one part of Changes.
void addErasedSpans(Edits& edits, const std::vector<JobId>& erased);
void addSpans(Edits& edits, const std::vector<Span>& spans);
void addEnds(Edits& edits, const std::vector<Span>& ended);

// For a snapshot: the edits that store all of the table `spans`.
void addStoredSpans(Edits& edits, Database& database);

// For the kinds putSpans and addRemovals. Their cells are the cluster, the rows, and then the records. The
// rows are a text of three numbers for each: the first job, the count, and the index of the record.
void applyRowsOfStates(Database& database, const Edit& edit, const char* statement);

// `cell` is the column `record` of a row of `spans` or `history`.
inline bool namesSharedState(std::string_view cell) {
  return !cell.starts_with('{');
}
// The record that the cell has or names. Throws Error if the store is damaged.
std::string recordIn(Database& database, std::string_view cell);

// Deletes the states that no row names any more. That reads all rows of their cluster, so it is done only
// when the cluster's states have doubled in size.
class StateSweeper {
 public:
  // Within a transaction of the caller's.
  void sweep(Database& database);

 private:
  std::map<std::int64_t, std::int64_t> bytesKept_;
};

}  // namespace gangway
