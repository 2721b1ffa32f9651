// What etcd keeps of a store, and which of etcd's batches a SQLite file has. All throw Error.
#pragma once

#include <cstdint>
#include <string>

#include "negotiator/store/edits.hpp"

namespace gangway {

struct Origin {
  // Random, and new with each restore. Empty in a file that is a store of its own.
  std::string identity;
  std::int64_t batch = 0;

  bool operator==(const Origin&) const = default;
};

Origin originOf(Database& database);
Edit editOf(const Origin& origin);

// A snapshot's tail of the history ends at the first of these. The bytes are of the records of its clusters
// that have left the queue. Its tails of the earlier attempts and of the transitions are as long.
inline constexpr std::int64_t snapshotEnds = 10'000;
inline constexpr std::int64_t snapshotEndedBytes = std::int64_t{32} << 20;

struct Snapshot {
  Origin origin;
  // These edits replace all of a store but its history, to which they add.
  Edits edits;
};

// A snapshot of one moment, while another connection goes on committing.
Snapshot snapshotOf(Database& database);

}  // namespace gangway
