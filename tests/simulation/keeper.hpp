// A model of a node's keeper, with its sweeper and the processes of its jobs. The real one is all system
// calls, and is tested on real processes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agents/keeper/messages.hpp"
#include "agents/keeper/stopwatch.hpp"
#include "tests/simulation/connection.hpp"

namespace gangway::simulation {

using KeeperConnection = Connection<keeper::KeeperOrder, keeper::Report>;

// As Launch::spawnPlan, it says that the gang's rank 0 is here.
inline constexpr const char* leadingPlan = "rank 0";

class Keeper {
 public:
  Keeper(World& world, const std::string& node, HostId host, const BootClock& clock)
      : world_(world), node_(node), host_(host), clock_(clock), process_(world.schedule) {}

  // Starts a keeper if there is none.
  std::shared_ptr<KeeperConnection> attach(End<keeper::Report> agent);
  // Its sweeper kills its jobs.
  void crash();
  // The keeper itself stands still, and its jobs run on. If it sleeps through the lease's end, its sweeper
  // wakes it or kills it.
  void freeze(Duration length);
  // Every process that runs exits.
  void exitAll(int code, const Usage& usage);

  // Whether it has yet to see the attempt's last process end.
  bool runs(AttemptId attempt) const;
  bool empty() const { return jobs_.empty(); }

 private:
  struct Job {
    keeper::Record record;
    bool gang = false;
    bool leads = false;
    // Whether the user's process exists, and how it ended if that is not yet reaped.
    bool running = false;
    std::optional<int> exit;
    // A gang's Go that its frozen spawn layer has yet to read.
    bool goDue = false;
    // On the node's clock.
    keeper::Stopwatch watch;
    Duration launched{};
    Duration runningSince{};
    // When the process will exit unless it is frozen first, and what it had left then.
    std::optional<Duration> exitAt;
    Duration left{};
  };

  void obey(keeper::KeeperOrder order);
  void launch(keeper::Launch order);
  void go(Job& job);
  void run(Job& job);
  void exitAfter(Job& job, Duration length);
  void exit(Job& job, int code);
  void reap(Job& job);
  void stop(const keeper::Stop& order);
  void kill(Job& job);
  void renew(Duration until);
  void watchLease();
  void lapse();
  void thaw(Job& job);
  keeper::Record current(const Job& job) const;
  void report(const Job& job);
  // Null once it has ended.
  Job* live(AttemptId attempt);
  Duration now() const { return clock_.read(world_.now()); }

  World& world_;
  const std::string& node_;
  HostId host_;
  const BootClock& clock_;
  Process process_;
  std::uint64_t incarnation_ = 0;
  std::shared_ptr<KeeperConnection> agent_;
  std::optional<Duration> lease_;
  std::optional<Duration> alarm_;
  std::map<AttemptId, Job> jobs_;
};

}  // namespace gangway::simulation
