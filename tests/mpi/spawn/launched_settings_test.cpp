#include "mpi/spawn/launched_settings.hpp"

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "core/process/provided_variables.hpp"
#include "mpi/spawn/gang_port.hpp"
#include "mpi/spawn/rank_variables.hpp"

namespace gangway::mpi {
namespace {

// Two nodes with two slots each, and a GPU in each slot.
GangPlan nodeWithGpus(NodeIndex self) {
  GangPlan plan{.nodes = {"a", "b"}, .nodeOfRank = {0, 0, 1, 1}, .self = self};
  const std::string node = plan.nodes[self];
  plan.gpus = "CUDA_VISIBLE_DEVICES=" + node + "0," + node + "1";
  for (const std::uint32_t local : {0U, 1U}) {
    const std::uint32_t rank = 2 * self + local;
    const std::string gpu = node + std::to_string(local);
    Environment environment({"CUDA_VISIBLE_DEVICES=" + gpu, "_CONDOR_AssignedGPUs=" + gpu,
                             "_CONDOR_PROCNO=" + std::to_string(rank), "ONLY_ON_" + node + "=1"});
    markProvided(environment, {});
    plan.ranks.push_back({.rank = rank, .process = {.environment = environment.entries()}});
  }
  addGangVariables(plan, {.address = "10.0.0.1", .port = 20000});
  return plan;
}

// Rank 3 of MPICH's mpiexec in slot 0, whose script has made `changes`.
Environment rankOnSecondNode(const std::vector<std::string>& changes) {
  const GangPlan plan = nodeWithGpus(1);
  const ProcessPlan proxy = shellProcess(plan, {}, "b", "hydra_pmi_proxy", {});
  Environment given(proxy.environment);
  given.add(nodeWithGpus(0).ranks[0].process.environment);
  given.add(changes);
  given.add({"PMI_RANK=3", "PMI_SIZE=4", "MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=2"});
  return Environment(grantFor(plan, {}, {given.entries(), proxy.environment, true}).environment);
}

TEST(LaunchedRank, HasTheGpusOfItsOwnNodeAndNothingOfTheLaunchers) {
  const Environment rank = rankOnSecondNode({});
  EXPECT_EQ(rank.find("CUDA_VISIBLE_DEVICES"), "b0,b1");
  EXPECT_EQ(rank.find("LOCAL_RANK"), "1");
  EXPECT_EQ(rank.find("RANK"), "3");
  EXPECT_EQ(rank.find("ONLY_ON_b"), "1");
  EXPECT_EQ(rank.find("ONLY_ON_a"), std::nullopt);
  EXPECT_EQ(rank.find("LD_PRELOAD"), std::nullopt);
}

TEST(LaunchedRank, KeepsWhatTheScriptChose) {
  const Environment rank = rankOnSecondNode({"CUDA_VISIBLE_DEVICES=", "MASTER_PORT=5", "LD_PRELOAD=mine.so"});
  EXPECT_EQ(rank.find("CUDA_VISIBLE_DEVICES"), "");
  EXPECT_EQ(rank.find("MASTER_PORT"), "5");
  EXPECT_EQ(rank.find("LD_PRELOAD"), "mine.so");
}

TEST(NativeRank, WithAGpuOfItsOwnIsToUseDeviceZero) {
  const Environment rank(nodeWithGpus(1).ranks[1].process.environment);
  EXPECT_EQ(rank.find("LOCAL_RANK"), "0");
  EXPECT_EQ(rank.find("GANGWAY_GANG_LOCAL_RANK"), "1");
  EXPECT_EQ(rank.find("PET_NPROC_PER_NODE"), "1");
}

TEST(GangPorts, AreNeverGivenTwice) {
  const std::vector<GangPort> ports(500);
  std::set<std::uint16_t> numbers;
  for (const GangPort& port : ports) numbers.insert(port.number());
  EXPECT_EQ(numbers.size(), ports.size());
}

}  // namespace
}  // namespace gangway::mpi
