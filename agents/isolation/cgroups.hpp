// All the cgroups of one keeper. Making and removing one costs more than a short job does, so one that an
// attempt leaves clean is kept for a moment, for the next attempt with the same limits.
//
// Before any is made, the beginning of their paths is written to a file, from which removeLeftovers() finds
// them after a crash, wherever the next keeper was started.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "agents/isolation/cgroup.hpp"
#include "agents/isolation/node_cgroup.hpp"

namespace gangway::isolation {

// Those of the cgroups that `record` tells of which have the process: one under v2, and several under v1.
std::vector<std::string> cgroupsHolding(const std::string& record, pid_t process);

// Kills what is in the cgroups that `record` tells of, and removes them. Waits up to `timeout` for that, and
// returns the processes that are still there.
std::vector<pid_t> removeLeftovers(const std::string& record, Duration timeout);

class Cgroups {
 public:
  // Without cgroups.
  Cgroups() = default;
  // Never fails: ability() says what came of it.
  Cgroups(const std::string& node, std::string record);
  Cgroups(const Cgroups&) = delete;
  ~Cgroups();

  const Ability& ability() const { return ability_; }

  // Nothing without cgroups. Throws Error.
  std::optional<Cgroup> acquire(Limits limits);
  // If any process is left in it, it is removed once that has gone. True if it is clean, and is kept.
  bool release(Cgroup cgroup, bool empty);

  // When tidy() is due, on timeSinceBoot().
  std::optional<Duration> nextTidy() const { return nextTidy_; }
  void tidy();

  // A service manager that restarts the agent may take the controllers back. True if it had, and then the
  // limits of cgroups in use are to be applied again. Throws Error.
  bool reclaimControllers();

 private:
  void setUp();
  Cgroup create(Limits limits);
  void discard(const Cgroup& cgroup);

  struct Spare {
    Cgroup cgroup;
    Duration since{};
  };

  std::string record_;
  std::string prefix_;
  Place place_;
  NodeCgroup node_;
  Ability ability_;
  std::uint64_t made_ = 0;
  // The oldest first.
  std::deque<Spare> spares_;
  // Directories that were not empty yet.
  std::vector<std::string> doomed_;
  std::optional<Duration> nextTidy_;
};

}  // namespace gangway::isolation
