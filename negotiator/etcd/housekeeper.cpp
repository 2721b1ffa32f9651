#include "negotiator/etcd/housekeeper.hpp"

#include <string_view>
#include <utility>
#include <vector>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"

namespace gangway::etcd {
namespace {

using namespace std::chrono_literals;

// A member that is busy for longer than any defragmentation takes has hung.
constexpr Duration longestDefragmentation = 10min;
// If no member has been busy for this long, whoever took the turn has gone.
constexpr Duration turnTimeout = 10s;
constexpr Duration roundTimeout = 2min;

// The head is the first key of a pool. Gives how all of them begin.
std::optional<std::string> poolOfHead(const Entry& entry) {
  constexpr std::string_view head = "head";
  constexpr std::size_t identityDigits = 16;
  const std::vector<std::string> words = split(entry.value, " ");
  if (!entry.key.ends_with("/head") || words.size() != 2 || words[0].size() != identityDigits ||
      !parseInteger(words[1])) {
    return std::nullopt;
  }
  return entry.key.substr(0, entry.key.size() - head.size());
}

}  // namespace

bool mayCompact(Client& client, const EtcdConfig& config) {
  if (config.compact) return *config.compact;
  // To etcd, this is both the first key and the end of all.
  const std::string zero(1, '\0');
  const std::string own = config.prefix + "/";
  for (std::string from = zero;;) {
    const std::vector<Entry> next = client.get({from, zero, 1});
    if (next.empty()) return true;
    const auto pool = next.front().key.starts_with(own) ? own : poolOfHead(next.front());
    if (!pool) return false;
    from = endOf(*pool);
  }
}

bool Housekeeper::awaitsMember(Round& round) {
  bool busy = false;
  for (std::size_t member = 0; member < config_.endpoints.size() && !busy; ++member)
    busy = client_.isBusy(member);
  if (std::exchange(round.busy, busy) != busy) round.since = timeSinceBoot();
  return busy && timeSinceBoot() - round.since < longestDefragmentation;
}

bool Housekeeper::takeTurn(const Round& round) {
  const std::string key = reclaimTurnKey(config_);
  const std::vector<Entry> offered = client_.get({key});
  if (!offered.empty()) return client_.transact({{{key, offered.front().created}}, {Erase{key}}}).held;
  // By chance, so that of several who wait, one goes first.
  return timeSinceBoot() - round.since > turnTimeout && randomNumber() % 8 == 0;
}

void Housekeeper::reclaim() {
  const Duration now = timeSinceBoot();
  if (!round_ || now - round_->lastCall > roundTimeout) round_ = Round{.since = now};
  Round& round = *round_;
  round.lastCall = now;
  if (awaitsMember(round)) return;
  if (!mayCompact(client_, config_)) {
    throw Error(
        "etcd has reached its quota, and is not Gangway's alone; compact and defragment it and disarm its "
        "alarm, "
        "or set compact = true under [etcd]");
  }
  if (!round.hasTurn) {
    if (!takeTurn(round)) return;
    round.hasTurn = true;
    logWarning("etcd has reached its quota; reclaiming space");
  }
  if (round.nextMember == 0) client_.compact(client_.transact({.then = {Get{"/"}}}).revision);
  while (round.nextMember < config_.endpoints.size()) {
    // One that has not answered may still be at it. One that is away raises the alarm again, if it must.
    if (!client_.defragment(round.nextMember++)) return;
  }
  client_.liftSpaceAlarm();
  round_.reset();
  client_.transact({.then = {Put{reclaimTurnKey(config_), ""}}});
}

}  // namespace gangway::etcd
