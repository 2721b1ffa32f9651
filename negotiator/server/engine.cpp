#include "negotiator/server/engine.hpp"

#include <algorithm>
#include <utility>

#include "core/os/system.hpp"

namespace gangway {

namespace {

constexpr Duration stallLimit = std::chrono::seconds(2);

bool isWelcome(const AgentOrder& order) {
  return std::holds_alternative<wire::Welcome>(order.message);
}

// Observers only read the queue, so the failure of one is no reason to stop, nor to keep the news from
// others.
template <class Observers, class... News>
void notifyAll(const Observers& observers, const News&... news) {
  for (const auto& observer : observers) {
    try {
      observer(news...);
    } catch (const std::exception& failure) {
      logWarning("{}", failure.what());
    }
  }
}

}  // namespace

struct Engine::Batch {
  Changes changes;
  std::vector<AgentOrder> orders;
  std::vector<std::function<void()>> tasks;
  std::optional<std::string> failure;
  std::chrono::duration<double> took{};
};

Engine::Engine(Loop& loop, const Home& home, const PoolConfig& config, const Term& term)
    : loop_(loop),
      config_(config),
      electionRole_(term.electionRole),
      reason_(term.reason),
      alone_(term.alone),
      bootedAt_(currentTime() - term.clockError - timeSinceBoot()),
      store_(term.store),
      facts_(term.stored.facts),
      history_(store_.file()),
      queue_(config, term.stored, now()),
      decisions_(home.decisionLog()),
      wake_(loop),
      retry_(loop),
      stall_(loop),
      prune_(loop),
      writer_(loop),
      reader_(loop),
      parser_(loop) {
  scheduleRound();
  if (electionRole_ != ElectionRole::leader) return;
  pruneAfter(std::min(prunePause, config.historyAge));
  if (facts_.contains(restoredFact))
    logInfo("the store was restored; no job starts until every node is back, or its lease has run out");
}

Engine::~Engine() = default;

Time Engine::now() const {
  return bootedAt_ + timeSinceBoot();
}

std::string Engine::whyNotLeading() const {
  return electionRole_ == ElectionRole::leader ? "etcd has not confirmed lately that this negotiator leads"
                                               : reason_;
}

Queue& Engine::change() {
  scheduleRound();
  return queue_;
}

void Engine::setFact(const std::string& key, std::optional<std::string> text) {
  if (text) {
    facts_[key] = *text;
  } else {
    facts_.erase(key);
  }
  unstoredFacts_[key] = std::move(text);
  scheduleRound();
}

void Engine::whenStored(std::function<void()> task) {
  waiting_.push_back(std::move(task));
  scheduleRound();
}

void Engine::readHistory(std::function<void(History&)> work, std::function<void()> then) {
  whenStored([this, work = std::move(work), then = std::move(then)] {
    reader_.run([this, work] { work(history_); }, then);
  });
}

void Engine::readHistorySoon(std::function<void(History&)> work, std::function<void()> then) {
  const auto begun = std::make_shared<bool>(false);
  const auto read = [this, begun, work = std::move(work), then = std::move(then)] {
    if (!std::exchange(*begun, true)) reader_.run([this, work] { work(history_); }, then);
  };
  if (stalled_) return read();
  impatient_.emplace_back(read);
  whenStored(read);
}

void Engine::scheduleRound() {
  if (!std::exchange(roundScheduled_, true)) loop_.post([this] { round(); });
}

void Engine::round() {
  roundScheduled_ = false;
  ++rounds_;
  const auto began = std::chrono::steady_clock::now();
  if (electionRole_ == ElectionRole::leader) queue_.advance(now());
  if (passObserver_) passObserver_(std::chrono::steady_clock::now() - began);
  notifyAll(observers_);
  flush();
  if (electionRole_ != ElectionRole::leader) return;
  const auto next = earliest({queue_.nextWake(), committing_ ? std::nullopt : queue_.nextSave()});
  if (next) wake_.after(*next - now(), [this] { scheduleRound(); });
}

void Engine::flush() {
  for (const LinkId link : queue_.takeSilentLinks()) outlet_.close(link);
  for (const AgentOrder& welcome : queue_.takeWelcomes(alone_)) send(welcome);
  if (committing_) return;
  Effects effects = queue_.takeEffects(now());
  effects.changes.facts.merge(std::exchange(unstoredFacts_, {}));
  if (electionRole_ != ElectionRole::leader) {
    effects.changes = {};
    std::erase_if(effects.orders, [](const AgentOrder& order) { return !isWelcome(order); });
  }
  if (effects.changes.facts.contains(restoredFact)) {
    logInfo("every node is accounted for since the restore");
    facts_.erase(restoredFact);
  }
  if (!effects.changes.transitions.empty()) notifyAll(transitionObservers_, effects.changes.transitions);
  for (const std::string& line : effects.decisions) decisions_.write(Severity::info, line);
  const auto batch = std::make_shared<Batch>(
      Batch{std::move(effects.changes), std::move(effects.orders), std::exchange(waiting_, {})});
  if (batch->changes.empty()) {
    impatient_.clear();
    return publish(*batch);
  }
  committing_ = true;
  stall_.after(stallLimit, [this] {
    stalled_ = true;
    queue_.storeStalls(true);
    logWarning("a commit has taken over {}; nothing starts until the store has it",
               formatDuration(stallLimit));
    for (const auto& task : std::exchange(impatient_, {})) task();
  });
  commit(batch);
}

void Engine::commit(const std::shared_ptr<Batch>& batch) {
  writer_.run(
      [this, batch] {
        try {
          const auto began = std::chrono::steady_clock::now();
          store_.commit(batch->changes);
          batch->took = std::chrono::steady_clock::now() - began;
          batch->failure.reset();
        } catch (const std::exception& failure) {
          batch->failure = failure.what();
        }
      },
      [this, batch] {
        if (batch->failure != storeFailure_)
          logWarning("{}", batch->failure.value_or("the store works again"));
        storeFailure_ = batch->failure;
        queue_.storeStalls(storeFailure_.has_value());
        if (storeFailure_) return retry_.after(std::chrono::seconds(1), [this, batch] { commit(batch); });
        committing_ = false;
        stall_.cancel();
        if (std::exchange(stalled_, false)) logInfo("the store has caught up");
        if (waiting_.empty()) impatient_.clear();
        scheduleRound();
        publish(*batch);
        notifyAll(commitObservers_, batch->changes, batch->took);
      });
}

void Engine::pruneAfter(Duration pause) {
  prune_.after(pause, [this] {
    const auto more = std::make_shared<bool>(false);
    writer_.run(
        [this, more, retention = retentionOf(config_, now())] { *more = store_.prune(retention); },
        [this, more] { pruneAfter(*more ? Duration::zero() : std::min(prunePause, config_.historyAge)); });
  });
}

void Engine::send(const AgentOrder& order) {
  // A Welcome grants a lease. In a stale term only submit hosts get this far, and they hold none.
  if (isWelcome(order) && electionRole_ != ElectionRole::stale && !leads()) return outlet_.close(order.link);
  outlet_.send(order);
}

void Engine::publish(const Batch& batch) {
  for (const AgentOrder& order : batch.orders) send(order);
  for (const auto& task : batch.tasks) loop_.post(task);
}

}  // namespace gangway
