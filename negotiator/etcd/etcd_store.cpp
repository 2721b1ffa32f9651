#include "negotiator/etcd/etcd_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "negotiator/store/snapshot.hpp"

namespace gangway::etcd {
namespace {

using namespace std::chrono_literals;

// What a batch costs etcd beyond its value, with keys, the head's revision and half-filled pages.
constexpr std::size_t batchOverhead = 1000;
constexpr std::size_t leastBytesBetweenSnapshots = std::size_t{4} << 20;
// Two snapshots and the batches of two intervals may be there at once, so new work gets only this part.
constexpr std::int64_t quotaShare = 3;
constexpr Duration longestCopyStall = 10s;

// Shows, for as long as it lives, when it was made.
class Stopwatch {
 public:
  explicit Stopwatch(std::atomic<Duration>& since) : since_(since) { since_ = timeSinceBoot(); }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { since_ = Duration::max(); }

 private:
  std::atomic<Duration>& since_;
};

}  // namespace

EtcdStore::EtcdStore(const EtcdConfig& config, std::unique_ptr<Leadership> leadership, SqliteStore& copy,
                     Time now)
    : config_(config),
      quota_(config.quota.count << 20),
      leadership_(std::move(leadership)),
      copy_(copy),
      journal_(config, bulkTimeout),
      head_(journal_.overview().head),
      tidyJournal_(config, bulkTimeout),
      housekeeper_(config) {
  if (head_.identity.empty() && originOf(copy_.database()).identity.empty()) {
    head_ = journal_.begin(leadership_->fence(), copy_.database());
    copy_.apply({editOf(head_)});
  }
  journal_.follow(copy_, head_, now);
  bytesSinceSnapshot_ =
      static_cast<std::size_t>(head_.batch - journal_.snapshotted(head_.identity)) * batchOverhead;
  tidying_.emplace(1s, [this] { tidy(); });
}

void EtcdStore::commit(const Changes& changes) {
  Edits edits = editsOf(changes);
  const ChunkedValue chunkedValue = pack(edits);
  try {
    journal_.append(leadership_->fence(), head_, chunkedValue);
  } catch (const Deposed&) {
    leadership_->giveUp();
    throw;
  }
  edits.push_back(editOf({head_.identity, head_.batch + 1}));
  try {
    const Stopwatch copying(copyingSince_);
    copy_.apply(edits);
  } catch (const Error&) {
    // etcd has the batch, and a negotiator with a sound disk can go on from there.
    leadership_->giveUp();
    throw;
  }
  // Not before the copy has the batch, or a snapshot that lacks it would be taken to cover it.
  bytesSinceSnapshot_ += chunkedValue.bytes() + batchOverhead;
  ++head_.batch;
}

bool EtcdStore::prune(const Retention& retention) {
  // Commits wait behind it, so none of them would show a stall.
  const Stopwatch pruning(copyingSince_);
  return copy_.prune(retention);
}

bool EtcdStore::over() const {
  if (copyingSince_.load() < timeSinceBoot() - longestCopyStall) leadership_->giveUp();
  return leadership_->over();
}

bool EtcdStore::crowded(std::size_t bytes) const {
  return bytesInUse_ + static_cast<std::int64_t>(bytes) > quota_ / quotaShare;
}

std::optional<std::string> EtcdStore::lackOfRoom(std::size_t bytes) const {
  if (!crowded(bytes)) return copy_.lackOfRoom(bytes);
  return fmt::format(
      "etcd is too full: it holds {} MiB, this adds up to {} MiB, and new jobs are taken up to a third of "
      "its quota of {} MiB; {}, or raise etcd's quota and [etcd] quota",
      bytesInUse_ >> 20, bytes >> 20, quota_ >> 20, compacts_ ? "let jobs end" : "have etcd compact itself");
}

void EtcdStore::tidy() {
  if (!leadership_->certain()) return;
  const Client::Space space = tidyJournal_.client().space();
  bytesInUse_ = space.bytesInUse;
  const std::size_t grown = bytesSinceSnapshot_;
  const bool pressed = crowded(0);
  if (!space.full && !pressed && grown < std::max(leastBytesBetweenSnapshots, snapshotBytes_)) return;

  if (const bool compacts = mayCompact(tidyJournal_.client(), config_);
      compacts_.exchange(compacts) && !compacts) {
    logWarning(
        "etcd is not Gangway's alone, so Gangway does not compact it; run it with "
        "--auto-compaction-retention, "
        "or set compact = true under [etcd]");
  }
  Database reader(copy_.file(), Database::Access::read);
  const std::string identity = originOf(reader).identity;
  if (space.full) {
    try {
      tidyJournal_.trim(leadership_->fence(), identity, tidyJournal_.snapshotted(identity));
    } catch (const Full&) {
      // Ignored: this is what reclaim() mends.
    }
    return housekeeper_.reclaim();
  }
  const std::int64_t previous = tidyJournal_.snapshotted(identity);
  // New work is being refused, so no further batch may come to set off a snapshot.
  if (grown == 0) return tidyJournal_.trim(leadership_->fence(), identity, previous);
  snapshotBytes_ = tidyJournal_.snapshot(leadership_->fence(), reader);
  bytesSinceSnapshot_ -= grown;
  // The batches since the snapshot before stay if there is room, so that a standby need not miss any.
  tidyJournal_.trim(leadership_->fence(), identity, pressed ? tidyJournal_.snapshotted(identity) : previous);
}

}  // namespace gangway::etcd
