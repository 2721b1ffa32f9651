// What the job shells of a gang tell each other about steps.
//
// The shell that a step's caller has connected to is its *leader*, and numbers the step by a serial of its
// own. It asks the first node for room, launches the step on its nodes, hears of their output and exits,
// judges, and gives the room back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/steps/frames.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::mpi {

// Where one rank of a step runs.
struct StepSlot {
  // In the job.
  NodeIndex node = 0;
  // Indexes into that node's share.
  std::vector<std::uint32_t> cpus;
  std::vector<std::uint32_t> gpus;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & node & cpus & gpus;
  }
};

// From the first node, which is answered with a NodeShare.
struct WantShare {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

// To the first node, which answers with RoomGranted or steps::Refusal, and may say steps::Waiting before.
struct AskRoom {
  // Without its environment.
  steps::StepRequest request;
  // The step that the caller is a part of, or 0.
  std::uint32_t within = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & request & within;
  }
};

struct RoomGranted {
  std::uint32_t number = 0;
  std::uint32_t universe = 0;
  // In rank order. Rank 0 is on the lowest of their nodes.
  std::vector<StepSlot> slots;
  // Whether others may be running on the same cores.
  bool shared = false;
  std::string map;
  // Whether it is a launcher's, on the first slots of a job in which nothing else runs. That is told of all
  // slots, so that its program can spawn into the others.
  bool leadsJob = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & number & universe & slots & shared & map & leadsJob;
  }
};

// To the first node: the step has ended, or no longer waits.
struct ReturnRoom {
  std::int32_t status = 0;
  Usage usage;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & status & usage;
  }
};

// From the leader to each of the step's nodes. Also steps::StreamFrame and steps::Signal follow.
struct LaunchStep {
  steps::StepRequest request;
  std::string name;
  // Its slots are only those of this node.
  RoomGranted room;
  // Indexes into the job's nodes.
  std::vector<NodeIndex> nodeOfRank;
  // NodeTraits that hold only the program's Open MPI files, encoded.
  std::string programTraits;
  std::string address;
  std::uint16_t port = 0;
  // The leader's directory for the job, which is a scratch directory if the job's files have been sent.
  std::string leadersDirectory;
  // Of the stream to the caller.
  std::uint64_t window = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & request & name & room & nodeOfRank & programTraits & address & port & leadersDirectory & window;
  }
};

// The caller will take no more output.
struct CallerGone {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

struct StopStep {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

// It has ended on all its nodes, so no rank will ask for another's data.
struct ForgetStep {
  // Whether its namespace stays registered, for a later step.
  bool keepsNamespace = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & keepsNamespace;
  }
};

// To the leader, among steps::StreamFrame. One whose phase is `ended` comes last.
struct StepStatus {
  Progress progress;
  // The highest of its ranks' statuses.
  std::int32_t highest = 0;
  // Whether one of them has exited. It is told only to a step with waitAfterFirstExit.
  bool anyExited = false;

  bool operator==(const StepStatus&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & progress & highest & anyExited;
  }
};

using ForFirstNode = std::variant<NodeShare, AskRoom, ReturnRoom>;
using ForRanks =
    std::variant<LaunchStep, steps::StreamFrame, steps::Signal, CallerGone, StopStep, ForgetStep>;
using ForLeader = std::variant<RoomGranted, steps::Waiting, steps::Refusal, steps::StreamFrame, StepStatus>;

struct StepMessage {
  std::uint64_t serial = 0;
  std::variant<WantShare, ForFirstNode, ForRanks, ForLeader> body;

  std::string encode() const;
  // Throws Error.
  static StepMessage decode(std::string_view bytes);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & serial & body;
  }
};

// A step's leader, and its serial there.
using StepId = std::pair<NodeIndex, std::uint64_t>;

}  // namespace gangway::mpi
