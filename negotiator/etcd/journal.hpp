// A store as etcd holds it: a snapshot, the numbered batches since, and a head that names the last of them
// (docs/formats.md). Calls block, throw Error, and come from one thread at a time. Every write takes a
// leader's fence, and is safe to repeat.
//
// The keys under the pool's prefix:
//   /leader                         the leader's name, on a lease; its creation revision fences every write
//   /head                           "IDENTITY BATCH": the store, named anew by a restore, and its last batch
//   /stores/IDENTITY/batches/N      a chunked value, written in one transaction with the head
//   /stores/IDENTITY/snapshots/N    all tables as of batch N, but only the last 10,000 rows of the history
//                                   with 32 MiB of their clusters, and as many attempts and transitions
//   …/batches-pieces/N/NONCE-I, …/snapshots-pieces/N/NONCE-I   further pieces, which are written first
//   /reclaim-turn, /trimmed         empty
// No transaction has more than seven operations.
#pragma once

#include <optional>
#include <string>

#include "negotiator/etcd/chunked_value.hpp"
#include "negotiator/etcd/client.hpp"
#include "negotiator/store/snapshot.hpp"
#include "negotiator/store/sqlite_store.hpp"

namespace gangway::etcd {

// The fence did not hold.
class Deposed : public Error {
 public:
  Deposed() : Error("another negotiator has become the leader") {}
};

// etcd and a negotiator's file disagree in a way that only an admin can settle.
class Conflict : public Error {
 public:
  using Error::Error;
};

class Journal {
 public:
  Journal(const EtcdConfig& config, Duration timeout) : config_(config), client_(config, timeout) {}

  struct Overview {
    // The head's identity is empty if etcd has no store.
    Origin head;
    std::optional<std::string> leader;
  };
  Overview overview();

  // Brings `copy` up to `head`. A copy of a store that a restore has replaced is set aside, and begun anew.
  void follow(SqliteStore& copy, const Origin& head, Time now);

  // Stores `chunkedValue` as the batch after `head`, once.
  void append(const Condition& fence, const Origin& head, const ChunkedValue& chunkedValue);
  // Replaces the store in etcd, if there is one, with a snapshot of `source`. Gives the new head.
  Origin begin(const Condition& fence, Database& source);

  // The last batch in the latest snapshot.
  std::int64_t snapshotted(const std::string& identity);
  // Stores a snapshot of `copy`, and gives its size.
  std::size_t snapshot(const Condition& fence, Database& copy);
  // Drops the batches up to `batch`, which a snapshot must have, and all else that is no longer needed.
  // Even if it throws Full, it has dropped what etcd would let it.
  void trim(const Condition& fence, const std::string& identity, std::int64_t batch);

  Client& client() { return client_; }

 private:
  std::string headKey() const { return config_.prefix + "/head"; }
  std::string folder(const std::string& identity) const {
    return config_.prefix + "/stores/" + identity + "/";
  }
  Result write(const Condition& fence, std::vector<Operation> operations);
  void writeOthers(const Condition& fence, const std::string& key, const ChunkedValue& chunkedValue);
  Edits read(const Entry& first);
  void jump(SqliteStore& copy, const std::string& identity, Time now);

  EtcdConfig config_;
  Client client_;
};

}  // namespace gangway::etcd
