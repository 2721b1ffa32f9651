#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <thread>

#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "negotiator/backup/backup.hpp"
#include "negotiator/backup/draft.hpp"
#include "negotiator/backup/home_stores.hpp"
#include "negotiator/backup/settings.hpp"
#include "negotiator/etcd/journal.hpp"
#include "negotiator/etcd/leadership.hpp"
#include "negotiator/queue/attempt_numbers.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

// Submits since the backup have used ids, which name their files and their directories on the nodes.
constexpr std::uint32_t skippedIds = 1'000'000;
constexpr std::uint32_t lastUsableId = INT32_MAX - skippedIds;
// A local pool's etcd may only just have been started.
constexpr Duration etcdStartLimit = 20s;

// Nothing if it is damaged, as it may well be. There must be no other draft for `path`.
std::optional<Stored> whatIsReplaced(const std::string& path) {
  try {
    return pathExists(path) ? StoreDraft(path, path).store().load() : Stored{};
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The hosts and tokens that were revoked since the backup stay so.
void keepRevocations(const Facts& backup, const Facts& replaced, Changes& changes) {
  for (const auto& [key, text] : replaced) {
    const auto earlier = backup.find(key);
    if (key == tokensVoidFact &&
        (earlier == backup.end() || parseInteger(earlier->second) < parseInteger(text)))
      changes.facts[key] = text;
    if (!key.starts_with(revocationFacts) || earlier != backup.end()) continue;
    changes.facts[key] = text;
    const auto host = replaced.find(hostFacts + lowerCase(split(key, "/").at(1)));
    if (host != replaced.end()) changes.facts[host->first] = host->second;
  }
}

// So do the hosts that have joined, with the keys by which they are known, and the managers that were
// revoked.
void keepHosts(const Stored& backup, const Stored& replaced, Changes& changes) {
  if (replaced.counters.epoch < backup.counters.epoch) return;
  for (const auto& [key, text] : replaced.facts) {
    if (key.starts_with(hostFacts)) changes.facts[key] = text;
  }
}

// The attempt is lost unless its nodes still have it: no keeper has these incarnations, so it is never
// ordered again.
Span unconfirmed(Span job) {
  auto attempt = std::make_shared<Attempt>(*job.state->attempt);
  attempt->restored = true;
  for (auto& [node, incarnation] : attempt->incarnations) incarnation = 0;
  auto state = std::make_shared<JobState>(*job.state);
  state->attempt = std::move(attempt);
  job.state = std::move(state);
  return job;
}

// What makes up for all that may have happened since the backup.
Changes allowanceFor(const Stored& backup, const Stored& replaced, Time now) {
  const auto milliseconds = static_cast<std::uint64_t>(unixMilliseconds(now));
  Counters counters = backup.counters;
  // Both begin at the time, and rise more slowly than it does.
  counters.epoch = std::max({counters.epoch, replaced.counters.epoch, milliseconds}) + 1;
  counters.lastEvent = std::max({counters.lastEvent, replaced.counters.lastEvent, milliseconds * 1000});
  if (backup.events.empty()) counters.loggedEvent = counters.lastEvent;
  counters.lastCluster = std::max({std::min(counters.lastCluster + skippedIds, lastUsableId),
                                   counters.lastCluster, replaced.counters.lastCluster});
  counters.lease = std::max(counters.lease, replaced.counters.lease);

  Changes changes{.facts = {{restoredFact, formatTime(now)}, AttemptNumbers::afterRestore(backup, replaced)},
                  .counters = counters};
  // No client's cursor may pass for one of this store.
  changes.transitionsSkippedTo =
      std::max({backup.lastTransition, replaced.lastTransition, milliseconds * 1000}) + 1;
  for (const Span& jobs : backup.spans) {
    if (jobs.state->placed) changes.spans.push_back(unconfirmed(jobs));
  }
  keepRevocations(backup.facts, replaced.facts, changes);
  keepHosts(backup, replaced, changes);
  if (const auto noted = replaced.facts.find(clockFact); noted != replaced.facts.end())
    changes.facts.insert(*noted);
  // A node that has joined since is waited for.
  for (const NodeRecord& node : replaced.nodes) {
    const auto same = [&](const NodeRecord& other) { return other.offer.name == node.offer.name; };
    if (std::ranges::none_of(backup.nodes, same)) changes.nodes.push_back(node);
  }
  return changes;
}

std::unique_ptr<etcd::Leadership> takeOverEtcd(const EtcdConfig& config) {
  for (const Duration deadline = timeSinceBoot() + etcdStartLimit;; std::this_thread::sleep_for(200ms)) {
    try {
      return etcd::Leadership::seize(config, "gangway admin restore");
    } catch (const Error&) {
      if (timeSinceBoot() > deadline) throw;
    }
  }
}

// Whether there was one.
bool moveStore(const std::string& from, const std::string& to) {
  const bool existed = pathExists(from);
  // The index is made anew from the log, and an empty log holds nothing.
  removeTree(from + "-shm");
  for (const char* log : {"-wal", "-journal"}) {
    if (std::error_code absent; std::filesystem::is_empty(from + log, absent)) removeTree(from + log);
  }
  for (const char* part : {"", "-wal", "-journal"}) {
    if (pathExists(from + part) && std::rename((from + part).c_str(), (to + part).c_str()) != 0) {
      throw systemError("cannot rename " + from + part);
    }
  }
  return existed;
}

}  // namespace

std::string restoreBackup(const Home& home, const std::string& file) {
  const RestoredSettings settings(home, file);
  const std::vector<Home> homes = negotiatorHomes(home);
  std::vector<Descriptor> locks;
  for (const Home& own : homes) {
    settings.prepare(own);
    locks.push_back(takePidLock(own.negotiatorLock()));
    settings.giveToNegotiator(own.negotiatorLock());
  }
  const Time now = currentTime();
  const std::optional<Stored> replaced = settings.moves() ? Stored{} : whatIsReplaced(home.store());
  StoreDraft draft(home.store(), file);
  SqliteStore& store = draft.store();
  store.database().execute("DROP TABLE IF EXISTS files");
  Changes allowance = allowanceFor(store.load(), replaced.value_or(Stored{}), now);
  allowance.facts[authorityFact] = settings.authorityFingerprint();
  store.commit(allowance);
  store.apply({editOf(Origin{})});

  std::unique_ptr<etcd::Leadership> leadership;
  if (const EtcdConfig& config = settings.host().etcd; !config.endpoints.empty()) {
    leadership = takeOverEtcd(config);
    etcd::Journal journal(config, etcd::bulkTimeout);
    const Origin head = journal.begin(leadership->fence(), store.database());
    store.apply({editOf(head)});
    journal.trim(leadership->fence(), head.identity, 0);
  }

  const std::string suffix = fmt::format(".before-{}", unixMilliseconds(now));
  std::string report = fmt::format("Restored {}. The next cluster is {}.", draft.contents(),
                                   allowance.counters->lastCluster + 1);
  if (moveStore(home.store(), home.store() + suffix))
    report += fmt::format("\nThe old store is kept as {}{}.", home.store(), suffix);
  if (!replaced && settings.host().joined())
    report += "\nIt cannot be read, so revoke again any host or token that was revoked since the backup.";
  draft.finish();
  for (const Home& own : homes) {
    if (own.store() != home.store()) {
      moveStore(own.store(), own.store() + suffix);
      StoreDraft(own.store(), home.store()).finish();
    }
    settings.giveToNegotiator(own.store());
  }
  return report + "\nNo job starts until every node is back, is revoked, or has been away for a job lease." +
         settings.install(suffix);
}

}  // namespace gangway
