#include "negotiator/etcd/succession.hpp"

#include <thread>
#include <utility>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "negotiator/store/snapshot.hpp"

namespace gangway::etcd {
namespace {

using namespace std::chrono_literals;

constexpr Duration lookPause = 100ms;
constexpr Duration lookPatience = 1s;
// Long enough for etcd to elect a leader of its own.
constexpr Duration staleAfter = 3s;
constexpr Duration startPatience = 10s;

}  // namespace

Succession::Succession(EtcdConfig config, std::string name, SqliteStore& copy)
    : config_(std::move(config)),
      name_(std::move(name)),
      copy_(copy),
      lookout_(config_, lookPatience),
      journal_(config_, bulkPatience) {
  // etcd has whatever a power failure would lose of it.
  copy_.database().execute("PRAGMA synchronous = NORMAL");
}

void Succession::look() {
  const Duration began = timeSinceBoot();
  try {
    const Journal::Survey survey = lookout_.survey();
    journal_.follow(copy_, survey.head, currentTime());
    if (std::exchange(warmed_, survey.head) != survey.head) copy_.warm();
    if (!survey.leader) {
      if (auto won = Leadership::campaign(config_, name_)) {
        leading_ = std::make_unique<EtcdStore>(config_, std::move(won), copy_, currentTime());
      }
    }
    trouble_.clear();
  } catch (const Error& failure) {
    if (std::exchange(trouble_, failure.what()).empty()) troubleSince_ = began;
    if (dynamic_cast<const Full*>(&failure) != nullptr) journal_.client().reclaim();
    throw;
  }
}

Duty Succession::due() const {
  if (leading_) return Duty::leader;
  return !trouble_.empty() && timeSinceBoot() - troubleSince_ >= staleAfter ? Duty::stale : Duty::standby;
}

Term Succession::next() {
  if (duty_ == Duty::leader) leading_.reset();
  // At first, etcd may only just have been started too.
  const Duration patientUntil = duty_ ? Duration::zero() : timeSinceBoot() + startPatience;
  while (!leading_ && (due() != Duty::stale || timeSinceBoot() < patientUntil)) {
    try {
      look();
      break;
    } catch (const Conflict&) {
      if (!duty_) throw;
    } catch (const Error&) {
      // Ignored: if it lasts, the next term gives it as its reason.
    }
    std::this_thread::sleep_for(lookPause);
  }
  duty_ = due();
  if (leading_) return {*leading_, leading_->load()};
  if (duty_ == Duty::standby) {
    return {copy_, {}, Duty::standby, "another negotiator leads"};
  }
  Term term{copy_, copy_.load(), Duty::stale, trouble_};
  // Agents remember the highest epoch that they have seen, so it must be one that a leader in etcd has had.
  if (term.stored.counters.epoch < 2 || originOf(copy_.database()).identity.empty()) {
    return {copy_, {}, Duty::standby, trouble_};
  }
  // A queue counts itself as the next epoch.
  --term.stored.counters.epoch;
  return term;
}

Patrol Succession::watch(std::function<void()> over, std::function<Retention()> retention) {
  return {lookPause,
          [this, over = std::move(over), retention = std::move(retention), pruned = Duration{}]() mutable {
            if (duty_ == Duty::leader ? leading_->over() : due() != duty_) return over();
            if (duty_ == Duty::leader) return;
            look();
            if (due() != duty_) return over();
            if (timeSinceBoot() - pruned > prunePause && !copy_.prune(retention())) pruned = timeSinceBoot();
          }};
}

}  // namespace gangway::etcd
