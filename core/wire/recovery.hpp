// What the negotiator asks of its agents when it cannot believe its own store or its own clock.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/ids.hpp"
#include "core/text/quantities.hpp"

namespace gangway::wire {

// From a joined host, before all else on each connection: its calendar time. From a negotiator that doubts
// its host's clock, to that host's own agents: the earliest that the time can be.
struct Clock {
  Time now{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & now;
  }
};

// Asks a node whose attempt this is, since a restored store does not know its job.
struct OwnerQuery {
  AttemptId attempt;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt;
  }
};

struct OwnerAnswer {
  AttemptId attempt;
  std::string owner;
  std::string submitAgent;
  // The job's event log; empty if it has none.
  std::string log;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & owner & submitAgent & log;
  }
};

// Asks a submit host what jobs' event logs say of them. It reads each with its owner's rights.
struct LogQuery {
  struct Item {
    std::string owner;
    std::string path;
    JobRange jobs;
    // Earlier events do not count: they may be those of another pool's jobs with the same ids.
    Time since{};

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & owner & path & jobs & since;
    }
  };

  std::uint64_t id = 0;
  std::vector<Item> items;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & items;
  }
};

struct LogFinding {
  enum class Kind : std::uint8_t { unfinished, exited, signalled, removed, unreadable };

  JobRange jobs;
  Kind kind = Kind::unfinished;
  // The exit code or the signal.
  std::int32_t code = 0;
  // Why the log is unreadable.
  std::string problem;

  bool operator==(const LogFinding&) const = default;
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & jobs & kind & code & problem;
  }
};

struct LogAnswer {
  std::uint64_t id = 0;
  // None for the jobs of which their log says nothing.
  std::vector<LogFinding> findings;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & findings;
  }
};

}  // namespace gangway::wire
