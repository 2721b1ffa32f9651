#include "mpi/spawn/rank_variables.hpp"

#include <string>

#include "core/process/provided_variables.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

// Linux starts no program with a variable of 128 KiB.
constexpr std::size_t maxNodeListBytes = std::size_t{64} << 10;

}  // namespace

void addRankPlace(Environment& environment, const RankPlace& place) {
  const std::string rank = std::to_string(place.rank);
  const std::string size = std::to_string(place.size);
  const std::string localRank = std::to_string(place.localRank);
  const std::string localSize = std::to_string(place.localSize);
  // Not OMPI_UNIVERSE_SIZE, with which an mpirun in the job's script would refuse to run.
  environment.set("OMPI_COMM_WORLD_RANK", rank);
  environment.set("OMPI_COMM_WORLD_SIZE", size);
  for (const char* name : {"GANGWAY_GANG_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                           "OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID"}) {
    environment.set(name, localRank);
  }
  for (const char* name : {"GANGWAY_GANG_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"})
    environment.set(name, localSize);
  // PyTorch's names are so plain that a job may mean something else by them, so its own values stand.
  environment.suggest("RANK", rank);
  environment.suggest("WORLD_SIZE", size);
  environment.suggest("LOCAL_RANK", localRank);
  environment.suggest("LOCAL_WORLD_SIZE", localSize);
  // torchrun reads its options from these. What it calls a node is a rank that runs it.
  environment.suggest("PET_NODE_RANK", rank);
  environment.suggest("PET_NNODES", size);
}

void addGangVariables(GangPlan& plan, const Rendezvous& rendezvous) {
  std::string nodes = join(plan.nodes, ",");
  if (nodes.size() > maxNodeListBytes) nodes = foldNodeList(plan.nodes);
  const std::string port = std::to_string(rendezvous.port);
  for (std::int64_t localRank = 0; RankPlan & slot : plan.ranks) {
    const Environment before(slot.process.environment);
    Environment environment = before;
    if (!plan.runsScript())
      addRankPlace(environment,
                   {slot.rank, std::ssize(plan.nodeOfRank), localRank++, std::ssize(plan.ranks)});
    if (nodes.size() <= maxNodeListBytes) environment.set("GANGWAY_GANG_NODES", nodes);
    environment.set("GANGWAY_GANG_NODE_RANK", std::to_string(plan.self));
    environment.set("GANGWAY_GANG_FIRST_NODE", plan.nodes.front());
    environment.set("GANGWAY_GANG_ADDRESS", rendezvous.address);
    environment.set("GANGWAY_GANG_PORT", port);
    environment.suggest("NODE_RANK", std::to_string(plan.self));
    for (const char* name : {"MASTER_ADDR", "PET_MASTER_ADDR"}) environment.suggest(name, rendezvous.address);
    for (const char* name : {"MASTER_PORT", "PET_MASTER_PORT"}) environment.suggest(name, port);
    if (const auto gpus = before.find("_CONDOR_AssignedGPUs")) {
      environment.suggest("PET_NPROC_PER_NODE", std::to_string(split(*gpus, ",").size()));
      // PyTorch's programs take it for the number of their GPU, and a slot sees only its own.
      if (!before.find("LOCAL_RANK")) environment.set("LOCAL_RANK", "0");
    }
    markProvided(environment, before);
    slot.process.environment = environment.entries();
  }
}

}  // namespace gangway::mpi
