// What an agent tells the spawn layer of one gang. The first order is the GangPlan.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/process/starter.hpp"

namespace gangway::mpi {

// An index into GangPlan::nodes.
using NodeIndex = std::uint32_t;

// Who reads the output files, if they are the spools of a "gangway run" (core/os/spool.hpp).
enum class SpoolReader : std::uint8_t { none, agent, command };

struct RankPlan {
  std::uint32_t rank = 0;
  std::uint32_t part = 0;
  ProcessPlan process;
  // Whether other ranks may name the same file.
  bool sharesOutput = false;
  bool sharesError = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & rank & part & process & sharesOutput & sharesError;
  }
};

struct GangPlan {
  // The PMIx namespace.
  std::string name;
  std::vector<std::string> nodes;
  std::vector<NodeIndex> nodeOfRank;
  NodeIndex self = 0;
  // The ranks on this node, in order.
  std::vector<RankPlan> ranks;

  std::int32_t killSignal = 0;
  bool labelOutput = false;
  SpoolReader spoolReader = SpoolReader::none;
  // What a nested mpirun may start in each slot.
  std::uint32_t cpusPerSlot = 1;
  // The variables that show the GPUs of all of the gang's slots on this node, as NAME=value words.
  std::string gpus;

  // In memory where possible; private to the gang on this node, and removed by the agent.
  std::string sessionDirectory;
  // hwloc XML of the real machine.
  std::string topologyFile;
  // Whether the node is a pretend one, all nodes are on one machine, and other jobs may use the same cores.
  bool pretend = false;
  bool oneHost = false;
  bool sharedCores = false;
  bool tune = true;
  WatchTerms watch;
  // How long another node may leave a message unanswered.
  Duration timeout{};
  // The host by which this node reaches the first node's agent. Empty in a local pool.
  std::string firstAddress;
  // That of an agent on another host, if the gang has one, and the node's mpi_interface.
  std::string peerAddress;
  std::string interface;
  // A "gangway run" of a single job, which needs the spawn layer only for its streams.
  bool standsForSingleJob = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & nodes & nodeOfRank & self & ranks & killSignal & labelOutput & spoolReader &
        cpusPerSlot & gpus & sessionDirectory & topologyFile & pretend & oneHost & sharedCores & tune &
        watch & timeout & firstAddress & peerAddress & interface & standsForSingleJob;
  }
};

struct Go {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

struct Stop {
  Duration grace{};
  // 0 for that of the GangPlan.
  std::int32_t signal = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & grace & signal;
  }
};

// From or for the spawn layer on another node. Agents do not read it, and may lose it.
struct PeerMessage {
  NodeIndex peer = 0;
  std::string bytes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & peer & bytes;
  }
};

// The answer to a message for a spawn layer that has ended.
struct Gone {
  NodeIndex peer = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & peer;
  }
};

using SpawnOrder = std::variant<GangPlan, Go, Stop, PeerMessage, Gone>;

std::string encodeOrder(const SpawnOrder& order);
// Throws Error.
SpawnOrder decodeOrder(std::string_view bytes);

}  // namespace gangway::mpi
