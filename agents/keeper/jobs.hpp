// The keeper's children, and what is remembered of them.
//
// Each job's first process is a subreaper, so while it lives all of the job is below it, daemons too. When it
// ends, what it leaves becomes the keeper's. So any child that is not a job's first process is a stray of a
// job that is over, and is killed; a job has ended only once no such stray is left, or it has been given up
// as unkillable. Cgroups, where there are any, add limits and measurements to that.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "agents/isolation/cgroups.hpp"
#include "agents/isolation/stopped_trees.hpp"
#include "agents/keeper/link.hpp"
#include "agents/keeper/messages.hpp"
#include "agents/keeper/spare_namespaces.hpp"
#include "agents/keeper/stopwatch.hpp"
#include "agents/keeper/unkillables.hpp"
#include "core/process/tree.hpp"

namespace gangway::keeper {

class Jobs {
 public:
  // `survivors` are an earlier keeper's processes that could not be killed.
  Jobs(isolation::Cgroups& cgroups, const std::vector<pid_t>& survivors,
       std::function<void(const Report&)> report);

  // All are idempotent.
  void launch(Launch order);
  void relay(const Relay& order);
  void enter(const Enter& order);
  void stop(const Stop& order);
  void recount(const Recount& order);
  void settle(const Settle& order);
  void forget(AttemptId attempt);
  // Kills every job at once, as interrupted.
  void interruptAll();

  // Call it again now and then, for jobs that only signals hold and that someone may have continued.
  void freezeAll();
  void thaw(AttemptId attempt);
  void reportFrozen();
  bool anyFrozen() const;

  // After SIGCHLD.
  void reap();
  // When the first grace period runs out or anything else is due, on timeSinceBoot(); then call
  // killOverdue().
  std::optional<Duration> nextDeadline() const;
  void killOverdue();

  // The channels to spawn layers: flushes them and adds what to poll for; reads the one that is `fd`.
  void prepareToPoll(std::vector<pollfd>& interests);
  void receiveFrom(int fd);

  std::vector<Record> records() const;
  // Also ends each job that goes on after the kernel has killed a part of it for lack of memory, and makes
  // those that are over their request the first to be killed.
  Leaders measure();
  void restoreLimits();
  Unkillable unkillable() const { return {unkillables_.reason()}; }
  bool empty() const { return jobs_.empty(); }
  bool anyAlive() const { return !leaders_.empty() || !ending_.empty(); }

 private:
  // When each thing is next due for a job that runs, on timeSinceBoot().
  struct Cues {
    std::optional<Duration> stop;
    std::optional<Duration> limit;
    std::optional<Duration> warning;
    std::optional<Duration> checkpoint;
  };

  struct Job {
    Record record;
    // Also its session.
    pid_t pid = 0;
    int killSignal = 0;
    Duration started{};
    Stopwatch watch;
    // As in Launch.
    Duration ageAtStart{};
    Duration frozenBeforeStart{};
    // For a gang, this is when its ranks started.
    Duration runningSince{};
    // As its spawn layer last gave it, with the frozen time.
    Duration spawnRunTime{};
    // For SIGKILL, and for its effect.
    std::optional<Duration> deadline;
    std::optional<Duration> giveUpAt;
    Duration timeout{};
    std::uint64_t exitNumber = 0;
    bool gang = false;
    bool spawnFinished = false;
    Link spawn;
    // A single job's: how it was started, and its gangway-enter if it has one.
    ProcessPlan process;
    pid_t entrance = 0;
    std::string entranceSocket;
    std::optional<isolation::Cgroup> cgroup;
    // With its private /tmp and /dev/shm; empty if it has none.
    SpareNamespaces::Held mounts;
    bool overRequest = false;
    // From the order that stopped it.
    std::optional<Fault> stoppedFor;
    Countdown countdown;
    // In its run time.
    Duration askedForCheckpointAt{};
    // The order that waits for the end of its notice.
    std::optional<Stop> afterNotice;
    Duration noticeEnds{};

    Cues cues(Duration now) const;
    // Notes that SIGKILL has been sent.
    void killed();
    // The job's record, with the times counted up to now.
    Record current() const;
    // Empty if only signals can freeze it.
    std::string freezer() const { return cgroup ? cgroup->freezer() : ""; }
  };

  bool receive(Job& job);
  void leaderEnded(Job& job, const Reaped& reaped);
  void closeEntrance(Job& job);
  void entranceEnded(pid_t process);
  void report(const Job& job);

  // In countdowns.cpp. The first says whether the stop now waits for the end of its notice.
  bool giveNotice(Job& job, Stop order);
  void warn(Job& job);
  static void signalFirstProcesses(Job& job, int signal);
  void followCues(Job& job);

  std::vector<pid_t> strays() const;
  void kill(Job& job);
  void sweep();
  void end(Job& job);
  void giveUp(pid_t process, const Job& job);
  void giveUpLeader(Job& job);
  void giveUpStrays(Job& job);

  isolation::Cgroups& cgroups_;
  std::function<void(const Report&)> report_;
  Starter starter_;
  SpareNamespaces namespaces_;
  isolation::StoppedTrees stoppedTrees_;
  Unkillables unkillables_;
  // The fingerprint of gangway-spawn, when this keeper started.
  std::string spawnFingerprint_;
  std::map<AttemptId, Job> jobs_;
  // By pid: jobs whose first process lives, and those that may have left strays.
  std::map<pid_t, Job*> leaders_;
  std::multimap<pid_t, Job*> ending_;
  // By the pid of its gangway-enter, which is no stray for as long as the job's first process lives.
  std::map<pid_t, Job*> entrances_;
  // A stray with a session of its own may be of any job that had exited when it was first seen, which is
  // noted as the count of exits then. So one that cannot be killed holds up no later job.
  std::uint64_t exits_ = 0;
  std::map<pid_t, std::uint64_t> unownedStrays_;
};

}  // namespace gangway::keeper
