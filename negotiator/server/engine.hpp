// Drives the queue on an event loop. After each round of events it lets the queue advance, commits the batch
// on a thread of its own, and then sends the orders. Whatever happens during a commit joins the next one.
#pragma once

#include <functional>
#include <map>
#include <memory>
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
    std::function<void(const AgentOrder&)> send;
    std::function<void(LinkId)> close;
  };

  // `config` and the term's store outlive it. Throws Error.
  Engine(Loop& loop, const Home& home, const PoolConfig& config, const Term& term);
  ~Engine();
  void connect(Outlet outlet) { outlet_ = std::move(outlet); }

  // Calendar time as of the start, carried on by a clock that never jumps.
  Time now() const;

  Loop& loop() const { return loop_; }
  const Queue& queue() const { return queue_; }
  // For changing it: a round follows.
  Queue& change();
  // For a renewal, which needs no round.
  void renew(const std::string& node) { queue_.renew(node, now()); }

  ElectionRole electionRole() const { return electionRole_; }
  // Whether it is certain, at this instant, that no other negotiator leads. Grant no lease unless it is.
  bool leads() const { return electionRole_ == ElectionRole::leader && store_.exclusive(); }
  // In words, while it does not.
  std::string whyNotLeading() const;

  const Facts& facts() const { return facts_; }
  // The fact is stored with the next batch. Without a text, the fact is deleted.
  void setFact(const std::string& key, std::optional<std::string> text);

  // Runs `task` on the loop once all that has happened so far is stored.
  void whenStored(std::function<void()> task);
  // Runs `work` on the reading thread, with all that has happened so far in the history, and then `then` on
  // the loop.
  void readHistory(std::function<void(History&)> work, std::function<void()> then);
  // The same, but while the store is stalled or failing it reads the history as it stands.
  void readHistorySoon(std::function<void(History&)> work, std::function<void()> then);
  // The same for any slow work, at once, on another thread.
  void offload(std::function<void()> work, std::function<void()> then) {
    parser_.run(std::move(work), std::move(then));
  }
  // `observer` is called after every round.
  void observe(std::function<void()> observer) { observers_.push_back(std::move(observer)); }
  // `observer` is given each batch's transitions before they are stored. What it then passes to whenStored()
  // waits for that same commit.
  using TransitionObserver = std::function<void(const std::vector<Transition>&)>;
  void observeTransitions(TransitionObserver observer) {
    transitionObservers_.push_back(std::move(observer));
  }
  // `observer` is called after every commit, with what it stored and how long that took.
  using CommitObserver = std::function<void(const Changes&, std::chrono::duration<double>)>;
  void observeCommits(CommitObserver observer) { commitObservers_.push_back(std::move(observer)); }
  // `observer` is called in every round, with how long the queue took to advance.
  using PassObserver = std::function<void(std::chrono::duration<double>)>;
  void observePasses(PassObserver observer) { passObserver_ = std::move(observer); }
  // Grows with every round.
  std::uint64_t rounds() const { return rounds_; }

  // Why the last commit failed, while it is being tried again.
  const std::optional<std::string>& storeFailure() const { return storeFailure_; }
  // Whether a commit is long overdue.
  bool stalled() const { return stalled_; }
  // Why a submit of this size should be refused. It may block, so call it in offloaded work.
  std::optional<std::string> lackOfRoom(std::size_t bytes) const { return store_.lackOfRoom(bytes); }

 private:
  struct Batch;

  void scheduleRound();
  void round();
  void flush();
  void commit(const std::shared_ptr<Batch>& batch);
  void publish(const Batch& batch);
  void send(const AgentOrder& order);
  void pruneAfter(Duration pause);

  Loop& loop_;
  const PoolConfig& config_;
  ElectionRole electionRole_;
  std::string reason_;
  bool alone_;
  Time bootedAt_;
  Store& store_;
  Facts facts_;
  std::map<std::string, std::optional<std::string>> unstoredFacts_;
  History history_;
  Queue queue_;
  LogFile decisions_;
  Outlet outlet_;
  std::vector<std::function<void()>> observers_;
  std::vector<TransitionObserver> transitionObservers_;
  std::vector<CommitObserver> commitObservers_;
  PassObserver passObserver_;
  std::vector<std::function<void()>> waiting_;
  std::uint64_t rounds_ = 0;
  bool roundScheduled_ = false;
  bool committing_ = false;
  std::optional<std::string> storeFailure_;
  Timer wake_;
  Timer retry_;
  Timer stall_;
  Timer prune_;
  // While a commit is failing or long overdue, and what waits for that or for its end.
  bool stalled_ = false;
  std::vector<std::function<void()>> impatient_;
  Worker writer_;
  Worker reader_;
  Worker parser_;
};

}  // namespace gangway
