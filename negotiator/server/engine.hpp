// Drives the queue on an event loop. After each round of events it lets the queue advance, commits the batch
// on a thread of its own, and then sends the orders. Whatever happens during a commit joins the next one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/config/home.hpp"
#include "core/os/log.hpp"
#include "core/transport/worker.hpp"
#include "negotiator/queue/queue.hpp"
#include "negotiator/store/history.hpp"
#include "negotiator/store/store.hpp"

namespace gangway {

class Engine {
 public:
  struct Outlet {
    std::function<void(const Order&)> send;
    std::function<void(LinkId)> close;
  };

  // Loads the store. Throws Error.
  Engine(Loop& loop, const Home& home, const PoolConfig& config);
  void connect(Outlet outlet) { outlet_ = std::move(outlet); }

  // Calendar time as of the start, carried on by a clock that never jumps.
  Time now() const;

  Loop& loop() const { return loop_; }
  const Queue& queue() const { return queue_; }
  // For changing it: a round follows.
  Queue& change();
  // For a renewal, which needs no round.
  void renew(const std::string& node) { queue_.renew(node, now()); }

  // Runs `task` on the loop once all that has happened so far is stored.
  void whenStored(std::function<void()> task);
  // Runs `work` on the reading thread, with all that has happened so far in the history, and then `then` on
  // the loop.
  void readHistory(std::function<void(History&)> work, std::function<void()> then);
  // The same for any slow work, at once.
  void offload(std::function<void()> work, std::function<void()> then) {
    reader_.run(std::move(work), std::move(then));
  }
  // `observer` is called after every round.
  void observe(std::function<void()> observer) { observers_.push_back(std::move(observer)); }
  // `observer` is called after every commit, with what it stored and how long that took.
  using CommitObserver = std::function<void(const Changes&, std::chrono::duration<double>)>;
  void observeCommits(CommitObserver observer) { commitObserver_ = std::move(observer); }
  // Grows with every round.
  std::uint64_t rounds() const { return rounds_; }

  // Why the last commit failed, while it is being tried again.
  const std::optional<std::string>& storeFailure() const { return storeFailure_; }

 private:
  struct Batch;

  void scheduleRound();
  void round();
  void flush();
  void commit(const std::shared_ptr<Batch>& batch);
  void publish(const Batch& batch);

  Loop& loop_;
  Time bootedAt_;
  Store store_;
  History history_;
  Queue queue_;
  LogFile decisions_;
  Outlet outlet_;
  std::vector<std::function<void()>> observers_;
  CommitObserver commitObserver_;
  std::vector<std::function<void()>> waiting_;
  std::uint64_t rounds_ = 0;
  bool roundScheduled_ = false;
  bool committing_ = false;
  std::optional<std::string> storeFailure_;
  Timer wake_;
  Timer retry_;
  Worker writer_;
  Worker reader_;
};

}  // namespace gangway
