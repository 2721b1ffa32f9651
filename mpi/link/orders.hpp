// What an agent tells the spawn layer of one gang. The first order is the GangPlan.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/model/mapping.hpp"
#include "core/process/starter.hpp"
#include "core/stream/request.hpp"

namespace gangway::mpi {

// An index into GangPlan::nodes.
using NodeIndex = std::uint32_t;

// One of the CPUs that a job holds on a node.
struct CpuShare {
  // Its number on the node, and its domains there, as in gangway::Cpu.
  std::uint32_t number = 0;
  std::uint32_t core = 0;
  std::uint32_t cache = 0;
  std::uint32_t numa = 0;
  std::uint32_t package = 0;
  // The kernel's numbers. There are no threads if the node binds nothing, and no memory node on a pretend
  // one.
  std::vector<std::uint32_t> threads;
  std::optional<std::uint32_t> memoryNode;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & number & core & cache & numa & package & threads & memoryNode;
  }
};

struct GpuShare {
  std::string name;
  std::vector<std::uint32_t> nearNuma;
  // NAME=value entries that show a process this GPU alone.
  std::vector<std::string> variables;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & nearNuma & variables;
  }
};

// All that a job holds on one node, in the machine's order. Its steps divide it.
struct NodeShare {
  std::vector<CpuShare> cpus;
  std::vector<GpuShare> gpus;
  MiB memory;
  // The entries that show a process no GPU.
  std::vector<std::string> withoutGpus;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & cpus & gpus & memory & withoutGpus;
  }
};

struct RankPlan {
  std::uint32_t rank = 0;
  std::uint32_t part = 0;
  ProcessPlan process;
  // Whether other ranks may name the same file.
  bool sharesOutput = false;
  bool sharesError = false;
  // Indexes into the node's share.
  std::vector<std::uint32_t> cpus;
  std::vector<std::uint32_t> gpus;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & rank & part & process & sharesOutput & sharesError & cpus & gpus;
  }
};

// The plan of a job's gang on one node. The job shell derives one for each step, in which nodes and ranks are
// numbered anew.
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
  // Whether the files /dev/stdin, /dev/stdout and /dev/stderr stand for the streams of a client, which
  // attaches to the first node; and whether rank 0 has a terminal there.
  bool attached = false;
  std::optional<stream::WindowSize> terminal;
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
  // Only the first slot's program starts, and not as a rank.
  bool batch = false;
  // What the job asked for each slot, and so a step's default for each rank. A slot may hold more.
  std::uint32_t requestCpus = 1;
  std::uint32_t requestGpus = 0;
  Mapping mapping;
  NodeShare share;
  // The host by which this node reaches each node's agent, if it is a batch job.
  std::vector<std::string> addresses;

  // These are the job shell's own. A step's number, and each of its nodes' index in the job.
  std::uint32_t step = 0;
  std::vector<NodeIndex> jobNodes;
  // How many ranks like these the job could hold, as MPI_UNIVERSE_SIZE; 0 for one on each of the gang's CPUs.
  std::uint32_t universe = 0;
  // What its PMI store holds from the start: keys and values in turn.
  std::vector<std::string> presetKeys;

  bool runsScript() const { return batch && step == 0; }
  NodeIndex inJob(NodeIndex node) const { return jobNodes.empty() ? node : jobNodes.at(node); }
  std::uint32_t universeSize() const {
    return universe > 0 ? universe : static_cast<std::uint32_t>(nodeOfRank.size()) * cpusPerSlot;
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & nodes & nodeOfRank & self & ranks & killSignal & labelOutput & attached & terminal &
        cpusPerSlot & gpus & sessionDirectory & topologyFile & pretend & oneHost & sharedCores & tune &
        watch & timeout & firstAddress & peerAddress & interface & standsForSingleJob & batch & requestCpus &
        requestGpus & mapping & share & addresses;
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

// Signals each slot's first process, which for a batch job is its script; or else the ranks of its steps.
struct Warn {
  std::int32_t signal = 0;
  bool toSteps = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & signal & toSteps;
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

using SpawnOrder = std::variant<GangPlan, Go, Stop, PeerMessage, Gone, Warn>;

std::string encodeOrder(const SpawnOrder& order);
// Throws Error.
SpawnOrder decodeOrder(std::string_view bytes);

}  // namespace gangway::mpi
