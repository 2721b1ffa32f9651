// What an agent and its node's keeper say to each other. The keeper speaks first, with a Greeting
// (greeting.hpp, which has this link's version) and then an Inventory.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "agents/isolation/limits.hpp"
#include "core/model/countdown.hpp"
#include "core/model/progress.hpp"
#include "core/process/starter.hpp"

namespace gangway::keeper {

inline std::string socketPath(const std::string& agentDirectory) {
  return agentDirectory + "/keeper.sock";
}

// Holds one directory for each attempt. Its parent is the agent's own, and holds nothing of anyone else's.
std::string scratchRoot(const std::string& agentDirectory);

// A symbolic link to scratchRoot(), if that is not in the agent's directory. The keeper reads no settings.
inline std::string scratchLink(const std::string& agentDirectory) {
  return agentDirectory + "/scratch.link";
}

// Tells of the cgroups that a keeper may have left.
inline std::string cgroupRecord(const std::string& agentDirectory) {
  return agentDirectory + "/cgroups";
}

// Jobs may run until this timeSinceBoot(), and are frozen then. No later lease thaws them: only Thaw does.
struct Lease {
  Duration until{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & until;
  }
};

struct Launch {
  AttemptId attempt;
  ProcessPlan process;
  // The job's KillSig.
  std::int32_t killSignal = 0;
  // Makes the process a gang's spawn layer, which gets a channel with this as its first frame.
  std::optional<std::string> spawnPlan;
  // Kept unread for the agent's successor.
  std::string note;
  // Enforced if the keeper has cgroups.
  isolation::Limits limits;
  // How long after SIGKILL the attempt ends, whatever is left of it.
  Duration timeout{};
  // As in Progress, up to now.
  Duration age{};
  Duration frozenTime{};
  std::optional<PrivateTmp> privateTmp;
  // The same user's earlier attempt, whose private directory this one has got.
  std::optional<AttemptId> predecessor;
  Countdown countdown;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & privateTmp & predecessor & countdown;
    archive & attempt & process & killSignal & spawnPlan & note & limits & timeout & age & frozenTime;
  }
};

// A frame for, or from, a spawn layer.
struct Relay {
  AttemptId attempt;
  std::string frame;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & frame;
  }
};

// The negotiator still wants the attempt. It is answered with a Record; but without a lease it is ignored,
// and the next lease brings the Record of each frozen attempt.
struct Thaw {
  AttemptId attempt;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt;
  }
};

// A frozen attempt gets no grace, and runs no more.
struct Stop {
  AttemptId attempt;
  Duration grace{};
  // For a reason of the node's own.
  bool interrupted = false;
  // What the attempt has done wrong, if that is why.
  std::optional<Fault> fault;
  // 0 for that of its Launch.
  std::int32_t signal = 0;
  // As in wire::Stop.
  Duration notice{};
  bool warns = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & grace & interrupted & fault & signal & notice & warns;
  }
};

// Replaces the Countdown of its Launch.
struct Recount {
  AttemptId attempt;
  Countdown countdown;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & countdown;
  }
};

// The attempt's output is delivered, and this is the last word on it.
struct Settle {
  Progress progress;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & progress;
  }
};

struct Forget {
  AttemptId attempt;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt;
  }
};

// Gives a single job that runs an Entrance at `socket`, unless it has one.
struct Enter {
  AttemptId attempt;
  std::string socket;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & socket;
  }
};

// Kills what still runs, and ends the keeper.
struct Quit {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

// Asks for Leaders.
struct ListLeaders {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

// The use of each job that runs: what its cgroup has measured, or else its first process.
struct Leaders {
  std::map<AttemptId, pid_t> pids;
  std::map<AttemptId, Usage> usages;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & pids & usages;
  }
};

// Asks for AuditAnswer.
struct AuditQuery {
  std::uint64_t id = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id;
  }
};

// The attempts of which a process is left.
struct AuditAnswer {
  std::uint64_t id = 0;
  std::vector<AttemptId> running;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & running;
  }
};

// Sent when it changes, but not for the launch itself.
struct Record {
  Progress progress;
  // Whether it was told to stop before it ended.
  bool stopped = false;
  bool settled = false;
  // Only in an Inventory.
  std::string note;
  // The timeSinceBoot() up to which the times in `progress` are counted.
  Duration countedAt{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & progress & stopped & settled & note & countedAt;
  }
};

// Sent when it changes.
struct Unkillable {
  // Which processes have outlasted SIGKILL; empty once there are none.
  std::string reason;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & reason;
  }
};

// No process of an earlier keeper can run any more when this is sent.
struct Inventory {
  std::uint64_t incarnation = 0;
  std::vector<Record> records;
  isolation::Ability isolation;
  Unkillable unkillable;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & incarnation & records & isolation & unkillable;
  }
};

using KeeperOrder = std::variant<Lease, Launch, Relay, Stop, Settle, Forget, Quit, ListLeaders, AuditQuery,
                                 Thaw, Enter, Recount>;
using Report = std::variant<Inventory, Record, Relay, Leaders, AuditAnswer, Unkillable>;

// Decoding throws Error.
std::string encodeOrder(const KeeperOrder& order);
std::string encodeReport(const Report& report);
KeeperOrder decodeOrder(std::string_view bytes);
Report decodeReport(std::string_view bytes);

}  // namespace gangway::keeper
