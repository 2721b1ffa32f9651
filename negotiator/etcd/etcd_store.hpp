// The leader's store with failover. A batch is committed to etcd, and then applied to this negotiator's own
// copy, from which it loads and reads its history. A thread of its own keeps what etcd holds bounded.
//
// It writes a snapshot after each 4 MiB of batches, or after as much as the last snapshot if that is more. It
// then deletes the earlier snapshot and the batches up to that one, and compacts.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "negotiator/etcd/housekeeper.hpp"
#include "negotiator/etcd/journal.hpp"
#include "negotiator/etcd/leadership.hpp"

namespace gangway::etcd {

class EtcdStore : public Store {
 public:
  // Catches `copy` up, which outlives this. If etcd has no store, it gets the one in `copy`. Throws Error.
  EtcdStore(const EtcdConfig& config, std::unique_ptr<Leadership> leadership, SqliteStore& copy, Time now);

  Stored load() override { return copy_.load(); }
  void commit(const Changes& changes) override;
  bool prune(const Retention& retention) override;
  const std::string& file() const override { return copy_.file(); }
  std::optional<std::string> lackOfRoom(std::size_t bytes) const override;
  bool exclusive() const override { return leadership_->certain(); }

  // Whether to step down, also for a disk that has failed or stalled under the copy. From any thread.
  bool over() const;

 private:
  bool crowded(std::size_t bytes) const;
  void tidy();

  EtcdConfig config_;
  std::int64_t quota_;
  std::unique_ptr<Leadership> leadership_;
  SqliteStore& copy_;
  Journal journal_;
  Origin head_;
  // When the write to the copy began, while there is one.
  std::atomic<Duration> copyingSince_ = Duration::max();
  std::atomic<std::size_t> bytesSinceSnapshot_ = 0;
  std::atomic<std::int64_t> bytesInUse_ = 0;
  // As of the last time that etcd needed tidying.
  std::atomic<bool> compacts_ = true;

  // These are the tidying thread's.
  Journal tidyJournal_;
  Housekeeper housekeeper_;
  std::size_t snapshotBytes_ = 0;
  std::optional<PeriodicThread> tidying_;
};

}  // namespace gangway::etcd
