// Where a negotiator keeps its queue: in a SQLite file, or in etcd (docs/formats.md). Calls block, throw
// Error, and come from one thread at a time, unless they say otherwise.
#pragma once

#include <optional>
#include <string>

#include "core/config/pool_config.hpp"
#include "negotiator/queue/changes.hpp"

namespace gangway {

// How much history to keep.
struct Retention {
  // Clusters that had wholly ended before this are dropped.
  Time before{};
  // So are the oldest of those that had ended before `spare`, while the history has more rows than this.
  std::int64_t rows = 0;
  Time spare{};

  // With `before` moved back by as much as the time that it was counted from is beyond the store's clockFact.
  Retention believing(Time noted) const;
};

// How often to prune.
inline constexpr Duration prunePause = std::chrono::seconds(10);
Retention retentionOf(const PoolConfig& config, Time now);

// The register of hosts. The first two are how keys begin.
inline constexpr const char* hostFacts = "host/";
inline constexpr const char* revocationFacts = "revoked/";
inline constexpr const char* tokensVoidFact = "tokens-void";
// The fingerprint of the authority that a manager must have to lead. Absent until the first is replaced.
inline constexpr const char* authorityFact = "authority";

// The latest time that the leader believed, which it notes this often. No store prunes by a later one.
inline constexpr const char* clockFact = "clock";
inline constexpr Duration clockNotePause = std::chrono::hours(1);

class Store {
 public:
  virtual ~Store() = default;

  virtual Stored load() = 0;

  // Once this returns, the batch survives a power failure. After an Error it is stored whole or not at all,
  // and nothing else may be committed until the same call has succeeded, which stores it once.
  virtual void commit(const Changes& changes) = 0;

  // Adds a slice of the latest charges to the sums of usage, and drops a slice of the history, whole clusters
  // only. Says whether there is more to do.
  virtual bool prune(const Retention& retention) = 0;

  // The SQLite file that a History reads. It has every batch that was committed.
  virtual const std::string& file() const = 0;

  // Why a submit of this size should be refused, so that room is left for the ends of running jobs. From any
  // thread.
  virtual std::optional<std::string> lackOfRoom(std::size_t bytes) const = 0;

  // Whether it is certain, at this instant, that no other negotiator leads. From any thread, without
  // blocking.
  virtual bool exclusive() const = 0;
};

// Only a leader changes anything. With etcd, another negotiator may lead, and this one stands by; or etcd
// does not answer, and this one shows the queue as it last saw it.
enum class ElectionRole : std::uint8_t { leader, standby, stale };

// What a negotiator begins a role with. Unless it leads, it asks the store for nothing but its file.
struct Term {
  Store& store;
  Stored stored;
  ElectionRole electionRole = ElectionRole::leader;
  // Why it does not lead.
  std::string reason;
  // No other negotiator shares the store.
  bool alone = false;
  // By how much the host's clock is ahead of the time on which the term runs.
  Duration clockError{};
};

}  // namespace gangway
