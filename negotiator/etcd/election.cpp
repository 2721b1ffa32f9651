#include "negotiator/etcd/election.hpp"

#include <thread>
#include <utility>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/tls/authority.hpp"
#include "negotiator/store/snapshot.hpp"

namespace gangway::etcd {
namespace {

using namespace std::chrono_literals;

constexpr Duration lookPause = 100ms;
constexpr Duration lookTimeout = 1s;
// Long enough for etcd to elect a leader of its own.
constexpr Duration staleAfter = 3s;
constexpr Duration startTimeout = 10s;

}  // namespace

Election::Election(EtcdConfig config, std::string name, SqliteStore& copy, std::string authorityFile)
    : config_(std::move(config)),
      name_(std::move(name)),
      copy_(copy),
      authorityFile_(std::move(authorityFile)),
      lookout_(config_, lookTimeout),
      journal_(config_, bulkTimeout),
      housekeeper_(config_) {
  // etcd has whatever a power failure would lose of it.
  copy_.database().execute("PRAGMA synchronous = NORMAL");
}

void Election::look() {
  const Duration began = timeSinceBoot();
  try {
    const Journal::Overview overview = lookout_.overview();
    journal_.follow(copy_, overview.head, currentTime());
    if (std::exchange(warmed_, overview.head) != overview.head) copy_.warm();
    if (!overview.leader && hasAuthority()) {
      if (auto won = Leadership::campaign(config_, name_)) {
        leading_ = std::make_unique<EtcdStore>(config_, std::move(won), copy_, currentTime());
        // Winning has brought the copy further.
        if (!hasAuthority()) leading_.reset();
      }
    }
    problem_.clear();
  } catch (const Error& failure) {
    if (std::exchange(problem_, failure.what()).empty()) problemSince_ = began;
    if (dynamic_cast<const Full*>(&failure) != nullptr) housekeeper_.reclaim();
    throw;
  }
}

bool Election::hasAuthority() {
  std::string required;
  for (Rows rows =
           copy_.database().query("SELECT text FROM facts WHERE key = ?", {std::string_view(authorityFact)});
       rows.next();) {
    required = rows.text(0);
  }
  const bool lacks =
      !authorityFile_.empty() && !required.empty() && !Authority::load(authorityFile_).continues(required);
  if (lacks && !lackedAuthority_) {
    logWarning(
        "no negotiator leads, and this one cannot, since the pool's authority has been replaced; start the "
        "manager that has it, and run \"gangway pool join --manager\" here again");
  }
  lackedAuthority_ = lacks;
  return !lacks;
}

ElectionRole Election::due() const {
  if (leading_) return ElectionRole::leader;
  return !problem_.empty() && timeSinceBoot() - problemSince_ >= staleAfter ? ElectionRole::stale
                                                                            : ElectionRole::standby;
}

Term Election::next() {
  if (electionRole_ == ElectionRole::leader) leading_.reset();
  // At first, etcd may only just have been started too.
  const Duration patientUntil = electionRole_ ? Duration::zero() : timeSinceBoot() + startTimeout;
  while (!leading_ && (due() != ElectionRole::stale || timeSinceBoot() < patientUntil)) {
    try {
      look();
      break;
    } catch (const Conflict&) {
      if (!electionRole_) throw;
    } catch (const Error&) {
      // Ignored: if it lasts, the next term gives it as its reason.
    }
    std::this_thread::sleep_for(lookPause);
  }
  electionRole_ = due();
  if (leading_) return {*leading_, leading_->load()};
  if (electionRole_ == ElectionRole::standby) {
    return {copy_, {}, ElectionRole::standby, "another negotiator leads"};
  }
  Term term{copy_, copy_.load(), ElectionRole::stale, problem_};
  // Agents remember the highest epoch that they have seen, so it must be one that a leader in etcd has had.
  if (term.stored.counters.epoch < 2 || originOf(copy_.database()).identity.empty()) {
    return {copy_, {}, ElectionRole::standby, problem_};
  }
  // A queue counts itself as the next epoch.
  --term.stored.counters.epoch;
  return term;
}

PeriodicThread Election::watch(std::function<void()> over, std::function<Retention()> retention) {
  return {lookPause,
          [this, over = std::move(over), retention = std::move(retention), pruned = Duration{}]() mutable {
            if (electionRole_ == ElectionRole::leader ? leading_->over() : due() != electionRole_)
              return over();
            if (electionRole_ == ElectionRole::leader) return;
            look();
            if (due() != electionRole_) return over();
            if (timeSinceBoot() - pruned > prunePause && !copy_.prune(retention())) pruned = timeSinceBoot();
          }};
}

}  // namespace gangway::etcd
