#include "negotiator/server/engine.hpp"

#include <utility>

#include "core/os/system.hpp"

namespace gangway {

struct Engine::Batch {
  Changes changes;
  std::vector<Order> orders;
  std::vector<std::function<void()>> tasks;
  std::optional<std::string> failure;
  std::chrono::duration<double> took{};
};

Engine::Engine(Loop& loop, const Home& home, const PoolConfig& config)
    : loop_(loop),
      bootedAt_(currentTime() - timeSinceBoot()),
      store_(home.store()),
      history_(home.store()),
      queue_(config, store_.load(), now()),
      decisions_(home.decisionLog()),
      wake_(loop),
      retry_(loop),
      writer_(loop),
      reader_(loop) {
  scheduleRound();
}

Time Engine::now() const {
  return bootedAt_ + timeSinceBoot();
}

Queue& Engine::change() {
  scheduleRound();
  return queue_;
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

void Engine::scheduleRound() {
  if (!std::exchange(roundScheduled_, true)) loop_.post([this] { round(); });
}

void Engine::round() {
  roundScheduled_ = false;
  ++rounds_;
  try {
    queue_.advance(now());
    for (const auto& observer : observers_) observer();
  } catch (const std::exception& failure) {
    logWarning("{}", failure.what());
  }
  flush();
  const auto next = earliest({queue_.nextWake(), committing_ ? std::nullopt : queue_.nextSave()});
  if (next) wake_.after(*next - now(), [this] { scheduleRound(); });
}

void Engine::flush() {
  for (const LinkId link : queue_.takeSilentLinks()) outlet_.close(link);
  if (committing_) return;
  Effects effects = queue_.takeEffects(now());
  for (const std::string& line : effects.decisions) decisions_.write(Severity::info, line);
  const auto batch = std::make_shared<Batch>(
      Batch{std::move(effects.changes), std::move(effects.orders), std::exchange(waiting_, {})});
  if (batch->changes.empty()) return publish(*batch);
  committing_ = true;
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
        if (storeFailure_) return retry_.after(std::chrono::seconds(1), [this, batch] { commit(batch); });
        committing_ = false;
        scheduleRound();
        publish(*batch);
        if (commitObserver_) commitObserver_(batch->changes, batch->took);
      });
}

void Engine::publish(const Batch& batch) {
  for (const Order& order : batch.orders) outlet_.send(order);
  for (const auto& task : batch.tasks) loop_.post(task);
}

}  // namespace gangway
