// How a job's attempts are numbered. Submit hosts tell a late delivery from a new one by that number, so it
// must rise across a restore too, although a backup does not know of the attempts that came after it.
#pragma once

#include <cstdint>

#include "negotiator/queue/changes.hpp"

namespace gangway {

class AttemptNumbers {
 public:
  explicit AttemptNumbers(const Facts& facts);

  // What a restore of `backup` over `replaced` must store.
  static Facts::value_type afterRestore(const Stored& backup, const Stored& replaced);

  std::uint32_t next(const Span& job) const;
  // Whether the cluster was submitted after the latest backup that was restored, and before its restore.
  // Unless no job has started since that restore, this counts on the ids that it has skipped.
  bool missedByBackup(ClusterId cluster, bool nothingStarted) const;
  // How many attempts the store knows of, up to the one with this number.
  static std::uint32_t count(std::uint32_t number) { return number % skippedByRestore; }

 private:
  static constexpr std::uint32_t skippedByRestore = 1'000'000;

  std::uint32_t restores_ = 0;
  std::uint32_t lastRestoredCluster_ = 0;
};

}  // namespace gangway
