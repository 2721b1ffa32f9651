// The calls of etcd's v3 API that Gangway makes, through its JSON gateway and over TLS. They block, and come
// from one thread at a time. Each tries the members in turn, so it may take effect more than once, or
// although it throws Error: callers make only calls for which that is harmless.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/config/etcd_config.hpp"
#include "core/text/error.hpp"

namespace gangway::etcd {

using Revision = std::int64_t;
enum class LeaseId : std::int64_t {};

// For calls that carry data, which a member must sync or fetch.
inline constexpr Duration bulkTimeout = std::chrono::seconds(5);

// etcd has reached its quota, and takes only reads and deletions until it is reclaimed.
class Full : public Error {
 public:
  using Error::Error;
};

struct Entry {
  std::string key;
  std::string value;
  Revision created = 0;
  LeaseId lease{};
};

// Without an `end`, these are about the one key; with it, about those from `key` up to but without `end`.
struct Get {
  std::string key;
  std::string end;
  std::int64_t limit = 0;
  bool keysOnly = false;
};
struct Erase {
  std::string key;
  std::string end;
};
struct Put {
  std::string key;
  std::string value;
  LeaseId lease{};
};
using Operation = std::variant<Get, Put, Erase>;

// The key has this value, or was created at this revision. An absent key was created at 0.
struct Condition {
  std::string key;
  std::variant<Revision, std::string> expected;
};

struct Transaction {
  std::vector<Condition> conditions;
  std::vector<Operation> then;
  std::vector<Operation> otherwise;
};

struct Result {
  bool held = false;
  Revision revision = 0;
  // For each operation that ran, what it got.
  std::vector<std::vector<Entry>> entries;
};

// Paired with `prefix`, which ends in a slash, it covers the keys below that.
inline std::string endOf(std::string prefix) {
  ++prefix.back();
  return prefix;
}

class Client {
 public:
  // `timeout` is for each member. Throws Error if the certificates cannot be read. They are read again for
  // each connection, so they can be rotated.
  Client(const EtcdConfig& config, Duration timeout);
  ~Client();

  // Atomic and linearizable.
  Result transact(const Transaction& transaction);
  std::vector<Entry> get(Get range) { return transact({.then = {std::move(range)}}).entries.at(0); }

  LeaseId grant(std::chrono::seconds life);
  // False if it has run out.
  bool keepAlive(LeaseId lease);
  void revoke(LeaseId lease);

  // Drops the revisions before this one, of the whole cluster.
  void compact(Revision revision);

  struct Space {
    std::int64_t bytesInUse = 0;
    bool full = false;
  };
  Space space();
  void liftSpaceAlarm();

  // These ask only the member with that index among the endpoints. The first says whether it has finished.
  bool defragment(std::size_t member);
  // Whether it takes connections, but answers no read in time.
  bool isBusy(std::size_t member);

 private:
  struct Gateway;
  std::unique_ptr<Gateway> gateway_;
};

}  // namespace gangway::etcd
