#include "agents/sandbox/launch.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "core/model/stop_terms.hpp"
#include "core/process/environment.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::agent {
namespace {

class LaunchTest : public testing::Test {
 protected:
  Sandbox sandbox() const { return planSandbox(site, std::make_shared<const wire::Start>(order)); }
  ProcessPlan process() const { return launchOf(site, sandbox()).process; }
  std::string variable(const char* name) const {
    return Environment(process().environment).find(name).value_or("(unset)");
  }

  // Ranks 1 and 2 of a gang of three are on this node.
  mpi::GangPlan gangPlan() {
    order.gang = {{{"n0", "", "far"}, {"n1", "", "near"}}, {0, 1, 1}, 5};
    order.slots = {{.rank = 1, .cpus = {0}}, {.rank = 2, .cpus = {1}}};
    return std::get<mpi::GangPlan>(mpi::decodeOrder(launchOf(site, sandbox()).spawnPlan.value()));
  }

  Site site{.node = "n1", .directory = "/pool/n1", .compat = "/compat", .userHome = "/home/a"};
  wire::Start order{.attempt = {{ClusterId{4}, 2}, 1},
                    .parts = {{{{"Cmd", "\"prog\""}, {"Iwd", "\"/work\""}}, ""}},
                    .slots = {{.cpus = {1, 2}, .memory = MiB{300}}}};
};

TEST_F(LaunchTest, TheJobLearnsWhereItIs) {
  EXPECT_EQ(process().executable, "/work/prog");
  EXPECT_EQ(variable("_CONDOR_SCRATCH_DIR"), "/pool/n1/scratch/4.2.1");
  EXPECT_EQ(variable("TMPDIR"), "/pool/n1/scratch/4.2.1");
  EXPECT_EQ(variable("HOME"), "/home/a");
  EXPECT_EQ(variable("PATH"), "/compat:/usr/local/bin:/usr/bin:/bin");
  EXPECT_EQ(variable("_CONDOR_PROCNO"), "(unset)");
}

TEST_F(LaunchTest, ThreadCountsFollowTheSlotUnlessTheJobSetsThem) {
  EXPECT_EQ(variable("OMP_NUM_THREADS"), "2");
  EXPECT_EQ(variable("OMP_THREAD_LIMIT"), "(unset)");
  order.parts[0].environment = "OMP_NUM_THREADS=8";
  EXPECT_EQ(variable("OMP_NUM_THREADS"), "8");
  EXPECT_EQ(variable("MKL_NUM_THREADS"), "2");
}

TEST_F(LaunchTest, TheSubmittersTemporaryDirectoryIsNotTheNodes) {
  order.inherited = {"TMPDIR=/submit/tmp", "A=inherited", "B=inherited"};
  order.parts[0].environment = "A=own TMP=/fast";
  EXPECT_EQ(variable("TMPDIR"), variable("_CONDOR_SCRATCH_DIR"));
  EXPECT_EQ(variable("TMP"), "/fast");
  EXPECT_EQ(variable("A"), "own");
  EXPECT_EQ(variable("B"), "inherited");
}

TEST_F(LaunchTest, AJobSubmittedByARankIsNotARank) {
  order.inherited = {"GANGWAY_GANG_SOCKET=/s", "PMI_FD=137", "OMPI_MCA_schizo=^orte", "_CONDOR_PROCNO=3"};
  for (const char* name : {"GANGWAY_GANG_SOCKET", "PMI_FD", "OMPI_MCA_schizo", "_CONDOR_PROCNO"}) {
    EXPECT_EQ(variable(name), "(unset)") << name;
  }
}

TEST_F(LaunchTest, AJobSeesOnlyItsOwnGpus) {
  site.gpus = {"0", "1", "2"};
  site.gpuCards.resize(3);
  order.inherited = {"CUDA_VISIBLE_DEVICES=1"};
  EXPECT_EQ(variable("CUDA_VISIBLE_DEVICES"), "");
  order.slots[0].gpus = {0, 2};
  EXPECT_EQ(variable("CUDA_VISIBLE_DEVICES"), "0,2");
  order.slots[0].gpus = {3};
  EXPECT_THROW(process(), Error);
}

TEST_F(LaunchTest, ACpuBringsAllItsThreads) {
  EXPECT_TRUE(process().threads.empty());
  site.threadsOfCpu = {{0, 4}, {1, 5}, {2, 6}};
  EXPECT_EQ(process().threads, (std::vector<std::uint32_t>{1, 5, 2, 6}));
}

TEST_F(LaunchTest, MachineAttributesAreThoseOfTheSlot) {
  order.machine = {{"memory", "64000"}, {"Arch", "\"X86_64\""}};
  order.parts[0].ad["Arguments"] = "\"$$(Memory) $$(Arch)\"";
  EXPECT_EQ(process().arguments, (std::vector<std::string>{"300", "X86_64"}));
}

TEST_F(LaunchTest, OnlyFilesWithoutTheRanksNumberAreShared) {
  order.parts[0].ad["Out"] = "\"all.out\"";
  order.parts[0].ad["Err"] = "\"err." + std::string(nodePlaceholder) + "\"";
  const mpi::GangPlan plan = gangPlan();
  EXPECT_EQ(plan.self, 1U);
  EXPECT_FALSE(plan.oneHost);
  ASSERT_EQ(plan.ranks.size(), 2U);
  EXPECT_TRUE(plan.ranks[1].sharesOutput);
  EXPECT_FALSE(plan.ranks[1].sharesError);
  EXPECT_EQ(plan.ranks[1].process.error, "/work/err.2");
  EXPECT_EQ(Environment(plan.ranks[1].process.environment).find("_CONDOR_NPROCS"), "3");
}

TEST_F(LaunchTest, InputGoesToEveryRankOrToRankZeroAlone) {
  order.parts[0].ad["In"] = "\"data\"";
  EXPECT_EQ(gangPlan().ranks[0].process.input, "/work/data");
  order.parts[0].ad["InputToRankZero"] = "true";
  EXPECT_EQ(gangPlan().ranks[0].process.input, "/dev/null");
}

TEST(KillSignal, IsANameOrANumber) {
  const auto signalOf = [](classad::Value value) {
    classad::Ad job;
    job.set("KillSig", std::move(value));
    return stopSignalOf(job);
  };
  EXPECT_EQ(signalOf("SIGUSR1"), SIGUSR1);
  EXPECT_EQ(signalOf("int"), SIGINT);
  EXPECT_EQ(signalOf("3"), SIGQUIT);
  EXPECT_EQ(signalOf(1), SIGHUP);
  EXPECT_EQ(signalOf(999), SIGTERM);
  EXPECT_EQ(signalOf({}), SIGTERM);
}

}  // namespace
}  // namespace gangway::agent
