// The process that is the parent of all of a node's jobs. It serves one agent at a time and outlives it,
// holds each job's end until told to forget it, and freezes the jobs when their lease runs out.
#pragma once

#include <string>
#include <vector>

#include "agents/keeper/jobs.hpp"
#include "agents/keeper/link.hpp"
#include "core/config/home.hpp"

namespace gangway::keeper {

class Keeper {
 public:
  struct Setup {
    std::string name;
    bool cgroups = false;
    // That of an idle keeper that this one replaces; 0 for a new one.
    std::uint64_t incarnation = 0;
    // From forkUnderSweeper().
    std::vector<pid_t> survivors;
  };

  // `agent` is connected to the agent that started it. Throws Error.
  Keeper(const Home& home, const Setup& setup, Descriptor agent);

  // Until Quit or SIGTERM, or until it has no agent, no lease and nothing to tell.
  void run();

 private:
  void attach(Descriptor agent);
  void obey(KeeperOrder order);
  void takeSignals();
  void checkClock();
  bool leased() const;
  void renew(Duration until);
  void freeze();
  bool abandoned() const;
  void setAlarm();
  bool needless() const;

  // Closed last: an agent that sees it close may start the next keeper.
  Link agent_;
  Descriptor lock_;
  std::string socketPath_;
  Descriptor listener_;
  Descriptor signals_;
  Descriptor alarm_;
  std::optional<Duration> alarmAt_;
  std::uint64_t incarnation_;
  // Absent before the first, and once it has run out.
  std::optional<Duration> lease_;
  // Set while it has frozen jobs and no lease.
  std::optional<Duration> nextFrozenCheck_;
  bool quitting_ = false;
  std::string build_;
  isolation::Cgroups cgroups_;
  Jobs jobs_;
};

}  // namespace gangway::keeper
