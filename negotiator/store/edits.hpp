// A batch as changes to the rows of a store's tables. In this form it is applied to SQLite and kept in etcd,
// so that one statement serves both stores, and a standby follows without parsing any record.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "negotiator/queue/changes.hpp"
#include "negotiator/store/sqlite.hpp"

namespace gangway {

// How many of one job's earlier attempts are kept, so that one which is retried for ever fills no disk.
inline constexpr std::uint32_t keptAttempts = 10'000;

struct Edit {
  // The numbers are stored: only append. Each has a statement in edits.cpp, whose parameters are the cells.
  enum class Kind : std::uint8_t {
    addCluster,
    eraseSpan,
    putSpan,
    addEnd,
    finishCluster,
    putNode,
    addEvent,
    eraseEvents,
    eraseEventsOfHost,
    putFact,
    eraseFact,
    putCounters,
    putPolicy,
    putOrigin,
    // These four are for snapshots, which are laid over a history that may know some of it.
    clearQueue,
    mergeCluster,
    mergeEnd,
    finishClusters,
    eraseNode,
    addTransitions,
    eraseTransitions,
    putAttempt,
    eraseAttempts,
    addCharges,
    putCapacity,
    // These are for snapshots. The last two take many rows, as a JSON array of arrays.
    clearUsage,
    putUsageMark,
    putUsageRows,
    putUsageShapes,
    eraseEnd,
    reopenCluster,
    // These take many rows of one cluster (shared_states.hpp).
    eraseSpans,
    putSpans,
    addRemovals,
  };
  using Cell = std::variant<std::int64_t, std::string>;

  Kind kind{};
  std::vector<Cell> cells;
};

using Edits = std::vector<Edit>;

Edits editsOf(const Changes& changes);

// Within a transaction of the caller's. Throws Error.
void applyEdit(Database& database, const Edit& edit);

}  // namespace gangway
